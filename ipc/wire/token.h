/*
 * Bearer tokens, as the front and the admin worker know them. The front turns a token into its
 * proof, which goes with each request as the frame's secret. Only the digest of that proof is
 * stored or told to a front, so a front cannot act for a token that it has not been shown.
 */
#ifndef IPC_WIRE_TOKEN_H
#define IPC_WIRE_TOKEN_H

#include "ipc/base/sha256.h"

/* Every named token starts with this. */
#define TOKEN_PREFIX "pgsbt_"

enum {
	TOKEN_NAME_SIZE = 64,
	TOKEN_GROUPS_SIZE = 128,
};

struct sha256 token_proof(const char *token, size_t len);
struct sha256 token_digest(const char *proof);
/* Compares two digests in a time that depends on neither. An empty one matches nothing. */
bool token_digests_match(const struct sha256 *a, const struct sha256 *b);

#endif
