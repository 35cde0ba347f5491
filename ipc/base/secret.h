/* Bytes that must not leak: opaque, wiped when freed, and read only through secret_reveal(). */
#ifndef IPC_BASE_SECRET_H
#define IPC_BASE_SECRET_H

#include "ipc/base/base.h"

struct secret;

#define AUTO_SECRET __attribute__((cleanup(secret_free_at)))

struct secret *secret_new(const void *data, size_t len) NEVER_NULL;
struct secret *secret_from_str(const char *text) NEVER_NULL;
struct secret *secret_copy(const struct secret *secret) NEVER_NULL;
/* Returns the secret's bytes, followed by a NUL. */
const char *secret_reveal(const struct secret *secret) NEVER_NULL;
size_t secret_len(const struct secret *secret);
void secret_free(struct secret *secret);
void secret_free_at(struct secret **secret);
/* Wipes the registers and the unused stack, where libc leaves pieces of the text that it reads. */
void secret_wipe_traces(void);

#endif
