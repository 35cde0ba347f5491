/* Installing extensions: trusted ones as the sandbox's role, other allowed ones as the admin. */
#ifndef WORKERS_ADMIN_SANDBOX_EXTENSIONS_H
#define WORKERS_ADMIN_SANDBOX_EXTENSIONS_H

#include "workers/admin/sandbox/new_sandbox.h"

/* Adds the `given` names, which may be NULL, to `names`, in lower case and once each. */
MUST_USE bool extensions_normalise(struct task *t, const json_object *given, json_object *names);
/* Checks an extension and all that it requires. Sets *by_admin if any of them is not trusted. */
MUST_USE bool extensions_check(struct task *t, const struct server *server, const char *name,
			       bool *by_admin);
/* Checks each of the names so. For a `superuser` it is enough that the server has them. */
MUST_USE bool extensions_check_all(struct task *t, const struct server *server,
				   const json_object *names, bool superuser, bool *by_admin);
/*
 * Installs those of `names` that need the admin. The database must hold nothing of the sandbox's
 * yet, which could steer an install script. `schemas` maps names to their schemas, or is NULL. The
 * schemas that this creates are added to `made`.
 */
MUST_USE bool extensions_install_first(struct task *t, const struct new_sandbox *fresh,
				       const json_object *names, const json_object *schemas,
				       json_object *made);
/* Installs, as the sandbox's role, the requested extensions that are still missing. */
MUST_USE bool extensions_install_rest(struct task *t, const struct new_sandbox *fresh);

#endif
