/*
 * Globals are what a dump of one database lacks: roles, memberships, settings, and the database's
 * own privileges. The dump worker reads and applies them, and here they are only carried, as JSON.
 */
#ifndef WORKERS_ADMIN_COPY_GLOBALS_H
#define WORKERS_ADMIN_COPY_GLOBALS_H

#include "workers/admin/sandbox/new_sandbox.h"

/*
 * Reads the globals of the database that `login` leads to. The task owns them. `own_role` is NULL
 * for an outside source. For a dedicated sandbox it is the sandbox's role, and `login` a
 * superuser's; the globals then hold ALTER SYSTEM's settings and password verifiers too, so no
 * result may show them.
 */
MUST_USE json_object *globals_read(struct task *t, const struct job *job,
				   const struct pg_options *login, const char *own_role);
/*
 * Makes the roles and the settings, but for the old database's own, in the cluster of a new sandbox
 * whose role is a superuser. Call it last, since the settings may hinder other steps. What fails is
 * listed as skipped.
 */
MUST_USE bool globals_apply(struct task *t, const struct job *job, struct new_sandbox *fresh,
			    const json_object *globals);

/* The two halves of that, for before and after a restore. `globals` may be NULL. */
MUST_USE bool globals_before_restore(struct task *t, const struct job *job,
				     struct new_sandbox *fresh, const json_object *globals);
/* It also enables `event_triggers`, which the restore has left disabled, or which is NULL. */
MUST_USE bool globals_after_restore(struct task *t, const struct job *job,
				    struct new_sandbox *fresh, const json_object *globals,
				    json_object *event_triggers);

#endif
