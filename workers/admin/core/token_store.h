/*
 * Named tokens. Each is the file tokens/DIGEST.json in the state directory, which says what the
 * token may do. The token itself is stored nowhere.
 */
#ifndef WORKERS_ADMIN_CORE_TOKEN_STORE_H
#define WORKERS_ADMIN_CORE_TOKEN_STORE_H

#include "ipc/base/sha256.h"
#include "workers/admin/core/identity.h"
#include "workers/admin/core/state.h"

/* Returns the token's identity, which the task owns. Fails unless the token is valid now. */
MUST_USE const struct identity *token_store_identify(struct task *t, const struct state *state,
						     const struct sha256 *digest);

#endif
