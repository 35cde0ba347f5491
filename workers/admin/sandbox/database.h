/* The CREATE DATABASE behind a new sandbox: empty, or a native copy of another database. */
#ifndef WORKERS_ADMIN_SANDBOX_DATABASE_H
#define WORKERS_ADMIN_SANDBOX_DATABASE_H

#include "workers/admin/sandbox/new_sandbox.h"

/* Returns the clause of CREATE DATABASE, or "", that copies `template` fastest. It may be NULL. */
const char *create_strategy(struct task *t, const struct server *server,
			    const char *template) NEVER_NULL;
/* Creates the sandbox's database from `template`, or from template0 if that is NULL. */
MUST_USE bool create_database(struct task *t, const struct sandbox *s, const char *template,
			      const char *locale_clause);
/*
 * Creates an empty database in the locale that the caller asked for, or else in `inherited`, which
 * comes from pg_locale_of() or is NULL. If the server lacks the locale, the nearest is taken, and
 * the difference is listed as skipped.
 */
MUST_USE bool create_in_locale(struct task *t, const struct new_sandbox *fresh,
			       const json_object *inherited);
/* Creates an empty database, unless a spare was claimed, and installs the requested extensions. */
MUST_USE bool create_empty(struct task *t, const struct new_sandbox *fresh);
/* Adds to `skipped` something that the new database lacks, or has in another form. */
void create_note_skipped(const struct new_sandbox *fresh, const char *kind, const char *name,
			 const char *reason);

/* Reassigns to role `new` all that role `old` owns in the database. */
MUST_USE bool native_reassign(struct task *t, const struct server *server, const char *database,
			      const char *old, const char *new);
/* Fails if anything in the database depends on a role other than the sandbox's and the admin. */
MUST_USE bool native_check_roles(struct task *t, const struct sandbox *s);
/*
 * Creates the new sandbox's database as a copy of `source`. On failure it leaves no database and
 * sets no error, so that a restore can follow.
 */
MUST_USE bool native_copy(struct new_sandbox *fresh, const struct sandbox *source);

#endif
