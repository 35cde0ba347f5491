#include "ipc/base/secret.h"

#include <stdlib.h>
#include <string.h>

struct secret {
	size_t len;
	char data[];
};

struct secret *secret_new(const void *data, size_t len)
{
	struct secret *secret = xcalloc(1, sizeof(*secret) + len + 1);

	secret->len = len;
	memcpy(secret->data, data, len);
	return secret;
}

struct secret *secret_from_str(const char *text)
{
	return secret_new(text, strlen(text));
}

struct secret *secret_copy(const struct secret *secret)
{
	return secret_new(secret->data, secret->len);
}

const char *secret_reveal(const struct secret *secret)
{
	return secret->data;
}

size_t secret_len(const struct secret *secret)
{
	return secret->len;
}

void secret_free(struct secret *secret)
{
	if (secret)
		explicit_bzero(secret->data, secret->len);
	free(secret);
}

void secret_free_at(struct secret **secret)
{
	secret_free(*secret);
	*secret = NULL;
}

/* Wipes the stack below the caller, where the loader and libc may have left pieces of a secret. */
static __attribute__((noinline)) void wipe_stack(void)
{
	char below[KIB(64)];

	explicit_bzero(below, sizeof(below));
}

/*
 * Clears the vector registers, where libc's string functions leave pieces of a secret. A child
 * would inherit them, and the loader saves them on its stack when it binds a symbol.
 */
static __attribute__((noinline)) void wipe_registers(void)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx"))
		__asm__ volatile("vzeroall" ::
					 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",
					   "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",
					   "xmm13", "xmm14", "xmm15");
	if (__builtin_cpu_supports("avx512f"))
		__asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
				 "vpxord %zmm\\n, %zmm\\n, %zmm\\n\n"
				 ".endr");
#elif defined(__aarch64__)
	/* These are the registers that a function need not preserve. */
	__asm__ volatile(".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
			 "movi v\\n\\().2d, #0\n"
			 ".endr" ::
				 : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17",
				   "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26",
				   "v27", "v28", "v29", "v30", "v31");
#endif
}

void secret_wipe_traces(void)
{
	wipe_registers();
	wipe_stack();
}
