#include "ipc/base/sha256.h"

/*
 * The newer calls first read OpenSSL's configuration and load its providers. That takes a
 * millisecond, and files that a confined process cannot open.
 */
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>
#include <string.h>

#include "ipc/base/buf.h"

struct sha256 sha256_of(const void *data, size_t len)
{
	unsigned char bytes[SHA256_DIGEST_LENGTH];
	AUTO_BUF struct buf hex = { 0 };
	struct sha256 digest;
	SHA256_CTX context;

	SHA256_Init(&context);
	SHA256_Update(&context, data, len);
	SHA256_Final(bytes, &context);
	buf_add_hex(&hex, bytes, sizeof(bytes));
	memcpy(digest.hex, hex.data, sizeof(digest.hex));
	return digest;
}
