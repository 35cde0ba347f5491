/*
 * The steps of making a sandbox. Its row is written first, so that cleanup can finish whatever a
 * crash leaves. An internal sandbox is a spare, a template's cache or a reset's scratch copy.
 */
#ifndef WORKERS_ADMIN_SANDBOX_NEW_SANDBOX_H
#define WORKERS_ADMIN_SANDBOX_NEW_SANDBOX_H

#include "workers/admin/sandbox/sandbox.h"

/* A sandbox that is being made. The task owns its members. */
struct new_sandbox {
	struct sandbox sandbox;
	const struct admin *admin; /* NULL for an internal sandbox */
	const struct profile *profile;
	const struct sandbox_spec *spec;
	const char *operation; /* the tool's name; NULL for an internal sandbox */
	const char *minutes;   /* NULL for a spare, which never expires */
	const struct secret *password;
	json_object *extensions;   /* those that the caller asked for */
	bool needs_admin;	   /* one of those is not trusted */
	bool has_extensions;	   /* a faithful restore has installed all of them */
	json_object *inherited;	   /* extensions that came with a copy */
	json_object *skipped;	   /* what a restore had to leave out */
	const char *method;	   /* how it was copied, or NULL */
	const char *template_name; /* the template that it copies, or NULL */
	const char *cleanup_error; /* why it could not be removed */
	/* For a dedicated sandbox: */
	struct sandbox base;	      /* the cache that an empty one is copied from */
	const struct sandbox *origin; /* the sandbox or cache to copy in its place, or NULL */
	const struct job *job;	      /* or NULL */
	int64_t bytes;		      /* of the copy */
	bool copied;		      /* from `origin` */
	bool locked, recorded;
	bool claimed; /* a spare; if sandbox.ready, its row and event are written */
};

/* Returns a new sandbox for which no step has been taken. */
struct new_sandbox new_sandbox_init(struct task *t, const struct profile *profile,
				    const struct sandbox_spec *spec, const char *operation);
/* Checks the request against the profile's settings. Returns the TTL in minutes, as text. */
MUST_USE const char *create_check_spec(struct task *t, const struct profile *profile,
				       const struct sandbox_spec *spec);
/* Takes the sandbox's lock, and creates its row and, unless it is dedicated, its role. */
MUST_USE bool create_record(struct task *t, struct new_sandbox *fresh);
/* Runs create_record(). A dedicated sandbox's cluster is then made, started and entered. */
MUST_USE bool create_begin(struct task *t, struct new_sandbox *fresh);
/* If the server refused for lack of privilege, hints at which the admin needs. Returns false. */
bool create_hint_privileges(struct task *t);
/* Marks the sandbox ready and fills the result or, if the task has failed, removes the sandbox. */
MUST_USE bool create_finish(struct task *t, struct new_sandbox *fresh);

/* Returns an internal sandbox for which no step has been taken. */
struct new_sandbox create_scratch_init(struct task *t, struct server *server, const char *purpose);
/* Begins an internal sandbox, which is never ready. Call create_release() even after a failure. */
MUST_USE bool create_scratch(struct task *t, struct server *server, const char *purpose,
			     struct new_sandbox *fresh);
/* Unlocks an internal sandbox and, unless `keep`, removes it. A failure is a warning. */
void create_release(struct task *t, struct new_sandbox *fresh, bool keep);

/* Lists the extensions that the sandbox has once it is ready. The task owns the array. */
json_object *create_installed(struct task *t, const struct new_sandbox *fresh) NEVER_NULL;
/* Returns the details of the sandbox's create_database event. The task owns them. */
json_object *create_event_details(struct task *t, const struct new_sandbox *fresh,
				  json_object *installed) NEVER_NULL;
/* Adds `skipped` to the result, with a warning if there is any. */
void create_put_skipped(struct task *t, const struct new_sandbox *fresh);
/* Adds the profile and the major that were used to the task's error. */
void create_explain_failure(struct task *t, const char *tool, const struct profile *profile,
			    unsigned major);

#endif
