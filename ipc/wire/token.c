#include "ipc/wire/token.h"

#include <openssl/crypto.h>
#include <string.h>

struct sha256 token_proof(const char *token, size_t len)
{
	return sha256_of(token, len);
}

struct sha256 token_digest(const char *proof)
{
	return sha256_of(proof, strlen(proof));
}

bool token_digests_match(const struct sha256 *a, const struct sha256 *b)
{
	return a->hex[0] && CRYPTO_memcmp(a->hex, b->hex, sizeof(a->hex)) == 0;
}
