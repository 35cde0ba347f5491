/*
 * When OpenSSL cannot open a certificate or a key, libpq (as of 15.18) passes strerror_r() a fresh
 * allocation, ignores the result, and quotes the allocation in its error. glibc's strerror_r() need
 * not write to it, so the caller would be shown the heap of a worker that holds a credential.
 * This one always writes to it, and libpq is bound to it ahead of glibc's.
 */
#include <stdio.h>
#include <string.h>

#ifdef __GLIBC__
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((used, visibility("default"))) char *strerror_r(int number, char *text, size_t size)
{
	snprintf(text, size, "%s", strerror(number));
	return text;
}
#endif
