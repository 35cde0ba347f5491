/* The operator's bearer token for `serve`. The front is told only its digest. */
#include "workers/admin/core/admin.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "ipc/base/state_layout.h"
#include "ipc/base/text.h"
#include "ipc/wire/launch_limits.h"
#include "ipc/wire/sealed.h"
#include "ipc/wire/token.h"
#include "workers/admin/core/verbs.h"

enum {
	MAX_TOKEN_BYTES = 4096,
	ADVISED_TOKEN_BYTES = 16,
};

struct given_token token_from_environment(struct task *scope, int sealed)
{
	static const char *const variables[] = { SEALED_TOKEN, SEALED_OTHER_TOKEN };

	for (size_t i = 0; launch_limits.over_http && i < COUNT_OF(variables); i++) {
		AUTO_SECRET struct secret *value = sealed_get(sealed, variables[i]);

		if (value && !text_blank(secret_reveal(value)))
			return (struct given_token){
				task_own_secret(scope, secret_from_str(secret_reveal(value))),
				variables[i]
			};
	}
	return (struct given_token){ NULL, NULL };
}

static bool put_digest(struct task *t, const char *text, const char *place)
{
	const char *token = text + strspn(text, WHITESPACE);
	size_t len = 0;

	while (token[len] > ' ' && token[len] <= '~')
		len++;
	if (len == 0 || len > MAX_TOKEN_BYTES || !text_blank(token + len))
		return fail(t, E_INVALID_CONFIG,
			    "%s must hold one token of 1 to %d ASCII characters, without spaces",
			    place, MAX_TOKEN_BYTES);
	if (len < ADVISED_TOKEN_BYTES)
		task_warn(t,
			  "The token in %s is short enough to guess; make one with `openssl rand "
			  "-hex 32`.",
			  place);
	const struct sha256 proof = token_proof(token, len);
	const struct sha256 digest = token_digest(proof.hex);

	put_string(t->result, "digest", digest.hex);
	put_string(t->result, "place", place);
	return true;
}

static bool put_stored(struct task *t, const struct state *state)
{
	const char *path = task_printf(t, "%s/" STATE_TOKEN, state->path);
	AUTO_FD int fd = openat(state->dir, STATE_TOKEN, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO_BUF struct buf text = { .wipe = true };
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0 || !buf_read(&text, fd, KIB(64)))
		return fail(t, E_STATE_UNAVAILABLE, "cannot read %s: %s", path, strerror(errno));
	if (status.st_mode & (S_IRWXG | S_IRWXO))
		return fail(t, E_INVALID_CONFIG, "%s is open to other users", path) ||
		       with_hint(t, "Remove it to get a new token, or give it mode 0600.");
	return put_digest(t, buf_str(&text), path);
}

bool verb_token_digest(struct task *t, struct admin *a, const void *args)
{
	(void)args;
	if (!launch_limits.over_http)
		return fail(t, E_CANNOT_SERVE, "only `pgsandbox serve` has a token");
	if (launch_limits.token_digest.hex[0])
		return fail(t, E_CANNOT_SERVE, "the server has its token already");
	if (a->token.value)
		return put_digest(t, secret_reveal(a->token.value), a->token.variable);
	return state_ensure_secret(t, &a->state, STATE_TOKEN, "pgsb_") && put_stored(t, &a->state);
}
