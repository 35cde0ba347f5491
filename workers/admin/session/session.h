/*
 * Granting sessions to SQL workers. The admin worker keeps each one's credential channel, and ends
 * its backend if the worker dies without VERB_BACKEND_CLOSED, since a query outlives a disconnect.
 */
#ifndef WORKERS_ADMIN_SESSION_SESSION_H
#define WORKERS_ADMIN_SESSION_SESSION_H

#include "workers/admin/sandbox/sandbox.h"

enum {
	MAX_WATCHES = 256
};

/* A SQL worker that has our credential, and the backend to end if the worker dies. */
struct watch {
	struct watch *next;
	int channel;
	const struct profile *profile;
	char *role;
	char *dedicated_id; /* the sandbox, if it has a cluster of its own */
	int in_use;	    /* the mark on that cluster, or -1 */
	int64_t pid;	    /* 0 while there is no backend to end */
	/* For a source, these replace the profile and the role: */
	const struct source *source;
	char *mark;
};

/* Reads one frame from a watch's channel. May free the watch. */
void session_on_readable(struct admin *a, struct watch *watch);
/* Adds the keys of a struct sandbox_rights to the body of a credential. */
void session_put_rights(json_object *body, const struct sandbox *s);
/* Reads what the watches' channels hold now, for a request that waits for a session to end. */
void session_poll(struct admin *a);
/* Ends the sessions that SQL workers keep idle in the sandbox, and never one that is at work. */
void session_evict(const struct sandbox *s);

/*
 * Sends a source's credential as `verb`. The frame's secret holds the connection options as
 * pg_options_pack() writes them, followed by the private key if there is one.
 */
MUST_USE bool source_session_send(struct task *t, int channel, const struct source *source,
				  enum verb verb);
/* Logs in as the source's role, and cancels or ends the backend that the SQL worker gave `mark`. */
MUST_USE bool source_session_end(struct task *t, const struct source *source, const char *mark,
				 bool terminate);

#endif
