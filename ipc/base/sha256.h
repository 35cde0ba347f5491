/* SHA-256 digests, in hexadecimal. */
#ifndef IPC_BASE_SHA256_H
#define IPC_BASE_SHA256_H

#include "ipc/base/base.h"

struct sha256 {
	char hex[65];
};

struct sha256 sha256_of(const void *data, size_t len);

#endif
