/* Finding, locking and auditing a sandbox, by its row in the metadata. */
#ifndef WORKERS_ADMIN_SANDBOX_SANDBOX_H
#define WORKERS_ADMIN_SANDBOX_SANDBOX_H

#include "ipc/args/common.h"
#include "ipc/wire/frame.h"
#include "workers/admin/core/job.h"
#include "workers/admin/dedicated/dedicated.h"
#include "workers/admin/metadata/holds.h"

/* A sandbox's row. The task that found it owns the strings. */
struct sandbox {
	struct server *server; /* of its row, until sandbox_enter() makes it that of its data */
	const char *id;
	const char *name;
	const char *role;
	const char *owner;
	const char *expires_at;
	const char *created_at; /* set only by sandbox_find*(), as are the last three flags */
	const char *given_name; /* of a named sandbox; set only by sandbox_find*() too */
	const char *caller;	/* the token that made it, or NULL; likewise */
	const char *stored_password;
	bool ready;
	bool expired;
	bool displaced;	 /* its role has renamed or dropped its database */
	bool unconfined; /* its role is not confined by pg_hba.conf: see access.h */
	bool abandoned;	 /* its cluster was meant for one command, and has outlived that */
	struct dedicated *dedicated; /* its own cluster, or NULL */
};

/* Decodes a row that has the columns of find_sandbox.sql. */
struct sandbox sandbox_from_row(struct task *t, struct server *server, const PGresult *rows,
				int row);

/* Finds a sandbox that is ready for use, in the selector's profile or else in all of them. */
MUST_USE bool sandbox_find(struct task *t, struct admin *a, const struct selector *selector,
			   struct sandbox *found);
/* Finds a sandbox as sandbox_find() does, but also one that is half made or half deleted. */
MUST_USE bool sandbox_find_any(struct task *t, struct admin *a, const struct selector *selector,
			       struct sandbox *found);
/* For a verb that uses an id without finding its sandbox: fails if a named token cannot see it. */
MUST_USE bool sandbox_check_visible(struct task *t, struct admin *a,
				    const struct selector *selector);

/* Another way to choose a sandbox than by its id or its database's name. */
struct sandbox_lookup {
	const char *wanted; /* completes "there is no sandbox ..." */
	/* Returns rows that have the database_id of each sandbox on the server that fits. */
	const PGresult *(*query)(struct task *t, struct server *server, const void *context);
	const void *context;
};

/* Finds the one sandbox that fits, in the servers that sandbox_find_any() would search. */
MUST_USE bool sandbox_look_up(struct task *t, struct admin *a, const struct target *target,
			      const struct sandbox_lookup *lookup, struct sandbox *found);

/*
 * Makes s->server the server that has the sandbox's data, until the task ends. A dedicated cluster
 * is started if it is down.
 */
MUST_USE bool sandbox_enter(struct task *t, struct sandbox *s);
/* Enters as far as the sandbox's own role needs: its cluster runs, but may have shut the admin out.
 */
MUST_USE bool sandbox_wake(struct task *t, struct sandbox *s);
/* Finds how the sandbox is in use. A cluster's word can make that USE_SESSION, but not USE_BUSY. */
MUST_USE bool sandbox_find_use(struct task *t, const struct sandbox *s, bool ask_cluster,
			       enum sandbox_use *use);

/* After a failed request, replaces the error if the sandbox that it names was deleted meanwhile. */
void sandbox_explain_error(struct task *t, const struct admin *a, const struct frame *request);
/* Marks a reset for VERB_CHECK_SANDBOX, from when it ends sessions until its event is recorded. */
void sandbox_mark_swap(const struct sandbox *s, bool under_way);

/*
 * Takes the sandbox's advisory lock. Whoever makes, changes or drops a sandbox holds it, so a
 * half-made one whose lock is free was abandoned. Without `wait`, a busy lock gives false and no
 * error.
 */
MUST_USE bool sandbox_lock(struct task *t, const struct sandbox *s, bool wait);
/* Waits for the sandbox's lock for as long as the job may. */
MUST_USE bool sandbox_lock_for_job(struct task *t, const struct job *job, const struct sandbox *s);
void sandbox_unlock(const struct sandbox *s);

/* Adds databaseId and databaseName to the result. */
void sandbox_put_id(struct task *t, const struct sandbox *s);
/* Writes an audit event. A failure is a warning. */
void sandbox_audit(struct task *t, const struct sandbox *s, const char *event,
		   json_object *details);
/* Returns a caller's id or name as the metadata spells it. NULL stays NULL. */
const char *sandbox_key(struct task *t, const char *given, bool is_id);

#endif
