/*
 * The program as it behaves on an older kernel. It takes PGSANDBOX_LANDLOCK_ABI for the kernel's
 * version of Landlock, where 0 means none. The real executable has no such setting.
 */
#include <stdlib.h>

#include "ipc/base/text.h"
#include "policy/enforce/landlock.h"

static int64_t abi;

/* Runs before main(), since workers wipe their environment. */
__attribute__((constructor)) static void read_abi(void)
{
	const char *text = getenv("PGSANDBOX_LANDLOCK_ABI");

	if (!text)
		text = getenv("OLD_KERNEL_ABI"); /* the self-test passes on no PGSANDBOX_ setting */
	if (!text || !text_to_int(text, &abi))
		die("PGSANDBOX_LANDLOCK_ABI must be a version of the ABI, or 0");
}

int landlock_abi(void)
{
	return (int)abi;
}
