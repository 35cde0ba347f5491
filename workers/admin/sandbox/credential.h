/* A sandbox role's password, and the URLs made with it. */
#ifndef WORKERS_ADMIN_SANDBOX_CREDENTIAL_H
#define WORKERS_ADMIN_SANDBOX_CREDENTIAL_H

#include "ipc/args/admin.h"
#include "workers/admin/sandbox/sandbox.h"

/* Decrypts the sandbox's stored password, which the task owns. */
MUST_USE const struct secret *credential_password(struct task *t, const struct sandbox *s);
/*
 * Claims a new worker's credential channel, and finds the sandbox that the worker is to serve.
 * Returns the password, which the task owns. The caller closes *channel, even after a failure.
 */
MUST_USE const struct secret *credential_claim(struct task *t, struct admin *a,
					       const struct grant_session_args *args,
					       struct sandbox *s, int *channel);
/* Gives the role of a sandbox that has been entered a password of ours, and stores it. */
MUST_USE bool credential_set_password(struct task *t, const struct sandbox *s,
				      const struct secret *password);
/* Returns the connection options of the sandbox's role, without a password. */
struct pg_options credential_options(const struct sandbox *s);
/* Opens a session as the sandbox's role. The task owns it. */
MUST_USE PGconn *credential_connect(struct task *t, const struct sandbox *s,
				    const struct secret *password);
/* Returns the URL for a container on this machine, or NULL unless the server is on loopback. */
const char *credential_container_url(struct task *t, const struct sandbox *s, const char *password);
/* Adds the redacted URLs, and how to use them, to the result. */
void credential_put_redacted(struct task *t, const struct sandbox *s);

#endif
