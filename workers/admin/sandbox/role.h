/* What the admin does to a sandbox's role, in ways that hosted servers accept too. */
#ifndef WORKERS_ADMIN_SANDBOX_ROLE_H
#define WORKERS_ADMIN_SANDBOX_ROLE_H

#include "workers/admin/sandbox/sandbox.h"

/* Makes the admin a member of the sandbox's role. */
MUST_USE bool role_join(struct task *t, const struct sandbox *s, const struct admin_role *admin);

/* A transaction that sets a role's password, by passing `value` to role_command_with_password(). */
typedef bool password_setter(struct task *t, const struct secret *value, void *context);
/*
 * Runs `set` with a SCRAM verifier, which keeps the password out of the server's log. If the server
 * answers that it takes only plain passwords, runs it again with that. The password must come from
 * password_new(): like a verifier, it then needs no escaping in SQL.
 */
MUST_USE bool role_set_password(struct task *t, const struct secret *password, password_setter *set,
				void *context);
/* Runs a CREATE ROLE or an ALTER ROLE, with a PASSWORD clause added. */
MUST_USE bool role_command_with_password(struct task *t, PGconn *conn, const char *command,
					 const struct secret *value);

/*
 * Creates the role that keeps a sandbox without CREATEDB in its own database (see server/access.h),
 * within the caller's transaction. It does nothing unless the cluster is managed.
 */
MUST_USE bool role_confine(struct task *t, const struct sandbox *s);

/*
 * Lets the role connect to a managed cluster's `postgres`, from which frameworks create and drop
 * their own databases. It runs within the caller's transaction, and does nothing on other servers.
 */
MUST_USE bool maintenance_grant(struct task *t, const struct sandbox *s);
/* Revokes that right, if the role has it, in a transaction of its own. */
MUST_USE bool maintenance_revoke(struct task *t, const struct sandbox *s);

#endif
