/* The SQL worker's one connection to Postgres, and the state that lasts between requests. */
#ifndef WORKERS_SQL_SESSION_SESSION_H
#define WORKERS_SQL_SESSION_SESSION_H

#include "ipc/args/grant.h"
#include "ipc/wire/frame.h"
#include "workers/pg/guard.h"

struct session {
	PGconn *conn;
	int front;
	const char *created_at;	 /* of the sandbox; NULL for a source */
	const char *database_id; /* NULL on a source */
	const char *source;	 /* its name, or NULL in a sandbox */
	struct sandbox_rights rights;
	const char *role; /* that the request has taken, or NULL */
	int64_t backend_pid;
	enum error_code stop;	   /* why the front has asked us to stop, if it has */
	int64_t script_timeout_s;  /* run_sql's timeoutSeconds, for its error; 0 in other verbs */
	struct task *scope;	   /* owns what lives as long as the worker */
	struct baseline *baseline; /* NULL outside a migration check */
	const struct baseline *saved_rows; /* for `capture`; it has only tables and rows */
	/* For source.c */
	bool masked;
	const char *mark;	 /* by which the admin worker finds the backend */
	const char *search_path; /* the schema that its URL names, quoted; or NULL */
	bool pooled;		 /* others may use the backend between our transactions */
	int64_t deadline_ms;	 /* of the request */
	struct source_guard guard;
	/* For idle.c */
	const char *login_state; /* as it was before we connected; NULL if we may not be kept */
	bool dirty;		 /* a statement may have left state that no reset removes */
	bool kept;
	bool asleep;	      /* it was kept, and must be checked before it runs anything */
	char checked_at[128]; /* the snapshot at which login_state was last checked */
	bool quiet;	      /* nothing on the server was written between the last two checks */
	bool in_pipeline;     /* a statement has been sent; see run/pipeline.h */
};

/* Makes a memory file for a TLS key, with the mode that libpq wants. Our policy forbids fchmod. */
int session_key_file(void);
/* Connects with the admin worker's credential frame. `scope` owns the session's strings. */
MUST_USE bool session_connect(struct task *scope, struct session *s, const struct frame *credential,
			      int key_file);
/* Reads a sandbox's credential, for a caller that connects by itself. `options` borrows from both.
 */
MUST_USE bool session_sandbox_options(struct task *t, const struct frame *credential,
				      struct pg_options *options);
/* Whether the front has asked to stop, or has gone, or a source's time is up. Does not wait. */
bool session_stopped(struct session *s);
/* After session_stopped(): sets the error that says why, and returns false. */
bool session_fail_stopped(struct task *t, const struct session *s);
/*
 * Takes over the outcome of `work`, as task_inherit() does. The front stops a call by having its
 * backend cancelled or ended; if that is why `work` failed, the error is the stop itself.
 */
bool session_inherit(struct task *t, struct session *s, const struct task *work);
/* Rolls back and releases what a caller's statements left behind. Call it before replying. */
void session_reset(const struct session *s);
/* Returns the SET statements that every session starts with. */
const char *session_settings(const PGconn *conn);

#endif
