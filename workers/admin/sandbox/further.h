/*
 * Further databases that we make for a sandbox's role: a command's leases and extra databases. They
 * are dropped with the sandbox, as is all that the role owns.
 */
#ifndef WORKERS_ADMIN_SANDBOX_FURTHER_H
#define WORKERS_ADMIN_SANDBOX_FURTHER_H

#include "workers/admin/sandbox/sandbox.h"

/* The sandbox has been entered, and the task owns all results. */

/* Returns the name of one. `kind` is "lease" or "extra", which database_role.sql looks for. */
const char *further_name(struct task *t, const struct sandbox *s, const char *kind,
			 uint32_t number) NEVER_NULL;
/* Adds the statements that create one as a copy of `template`. Each must be sent by itself. */
void further_add_create(struct task *t, const struct sandbox *s, const char *name,
			const char *template, json_object *statements);
/* Adds the statements that drop one which has no session. */
void further_add_drop(struct task *t, const struct sandbox *s, const char *name,
		      json_object *statements);

/* Drops the extra databases of earlier commands, and returns the names of `count` new ones. */
MUST_USE json_object *further_make_extras(struct task *t, struct sandbox s, int64_t count);

#endif
