/* The steps of copy_restore() that other copies take too. */
#ifndef WORKERS_ADMIN_COPY_RESTORE_H
#define WORKERS_ADMIN_COPY_RESTORE_H

#include "workers/admin/copy/copy.h"

/* Returns the options, with the password, by which the new sandbox's role enters `database`. */
struct pg_options restore_login(const struct new_sandbox *fresh, const char *database);
/*
 * Analyzes the tables that need it, so that the copy plans queries as its source does. It works as
 * the sandbox's role, since that runs their indexes' expressions. A table that cannot be analyzed
 * is listed as skipped. `settings` are the source's, or NULL.
 */
MUST_USE bool restore_analyze(struct task *t, const struct job *job,
			      const struct new_sandbox *fresh, const json_object *settings);
/*
 * Turns pg_stat_statements off or on for the new role, so that slow_queries does not show our own
 * work. Only a superuser may set this.
 */
MUST_USE bool restore_track_statements(struct task *t, const struct new_sandbox *fresh,
				       const json_object *extensions, bool track);

#endif
