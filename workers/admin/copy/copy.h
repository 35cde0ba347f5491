/* Filling a new sandbox from an archive, or from another sandbox. */
#ifndef WORKERS_ADMIN_COPY_COPY_H
#define WORKERS_ADMIN_COPY_COPY_H

#include "ipc/args/copy.h"
#include "workers/admin/sandbox/new_sandbox.h"

enum {
	COPY_LEAVING_MS =
		200 /* for a backend to exit after its client has closed, on a busy machine */
};

/* A custom-format dump. */
struct archive {
	int fd;
	unsigned source_major;
	bool keep_grants;
	bool show_all_rows;	      /* lift forced row security for the new owner */
	bool lacks_public;	      /* the source had dropped that schema */
	json_object *forced;	      /* tables on which to force row security again, or NULL */
	json_object *skip_extensions; /* or NULL */
	json_object *locale;	      /* as pg_locale_of() gives it; or NULL */
	json_object *settings;	      /* of the source's sessions; or NULL */
	bool faithful;	      /* keep owners and all else; the new role must be a superuser */
	json_object *globals; /* from globals_read(), for a faithful copy; or NULL */
	json_object *extras;  /* from dedicated_extras(), to list as skipped; or NULL */
	const struct reader *reader; /* that sends the rows, if the archive has none; or NULL */
	json_object *relaxed_checks; /* as that lists them for a mask; or NULL */
	/* Of a caller's dump, which may have any format */
	json_object *survey;
	bool schema_only;
};

/* Fails with restore_incompatible if the source is of a later major than the server. */
MUST_USE bool copy_check_majors(struct task *t, unsigned source_major, const struct server *server);
/*
 * Creates the new sandbox's database by restoring an archive, and analyzes it. The requested
 * extensions that are trusted, and the settings, are left to the caller. A faithful restore leaves
 * nothing: its event triggers are enabled by then, so the caller must run no more SQL there.
 */
MUST_USE bool copy_restore(struct task *t, const struct job *job, struct new_sandbox *fresh,
			   const struct archive *archive);
/*
 * Creates the database as a copy of a sandbox: natively if that is idle, or else by dump and
 * restore. It ends no client's session on the source.
 */
MUST_USE bool copy_sandbox(struct task *t, const struct job *job, struct new_sandbox *fresh,
			   const struct sandbox *source, json_object *settings);
/* Whether the request rules out a native copy, by a locale or an untrusted extension. */
bool copy_needs_restore(const struct new_sandbox *fresh);
/* Dumps the database of `source`, which may be the new sandbox, as the new sandbox's role. */
MUST_USE bool copy_dump(struct task *t, const struct job *job, const struct new_sandbox *fresh,
			const struct sandbox *source, struct archive *archive);
/* Lists the extensions that a sandbox was made with. The task owns the array. */
MUST_USE json_object *copy_extensions_of(struct task *t, const struct sandbox *s);
/* Returns what ALTER DATABASE and ALTER ROLE have set for a sandbox, which no copy includes. */
MUST_USE json_object *copy_settings_of(struct task *t, const struct sandbox *s);
/* Applies settings to the new database, or lists them as skipped. They may hinder later steps. */
MUST_USE bool copy_settings(struct task *t, const struct new_sandbox *fresh,
			    const json_object *settings);

/* Takes every step of a fork but create_finish(), which must follow if this returns true. */
MUST_USE bool fork_fill(struct task *t, struct admin *a, const struct copy_args *args,
			struct new_sandbox *fresh, struct sandbox *source);

#endif
