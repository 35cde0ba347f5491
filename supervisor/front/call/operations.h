/*
 * The record of operations: calls that run in the background, and their results until those
 * expire. It is in the front's memory, and ends with the server. An operation belongs to the caller
 * that began it, and does not exist for any other. Thread-safe.
 */
#ifndef SUPERVISOR_FRONT_CALL_OPERATIONS_H
#define SUPERVISOR_FRONT_CALL_OPERATIONS_H

#include "supervisor/front/call/call.h"

enum {
	OPERATIONS_RUNNING_EACH = 8, /* for each caller; JOBS_IN_BACKGROUND is for all together */
	OPERATIONS_KEPT_MINUTES = 60,
	OPERATIONS_KEPT_EACH = 100,
	OPERATIONS_KEPT_MIB_EACH = 32,
	OPERATIONS_KEPT_MIB = 128,
	OPERATIONS_WATCHERS = 32, /* half of the threads for calls, so that other calls go on */
};

struct operation_id {
	char text[33];
};

enum operation_state {
	OPERATION_RUNNING,
	OPERATION_SUCCEEDED,
	OPERATION_FAILED,  /* with a result, such as a command's output */
	OPERATION_REFUSED, /* failed, with nothing but its error */
};

struct operation_status {
	enum operation_state state;
	const char *tool;
	int64_t started_ms;
	int64_t steps;	    /* messages of progress so far */
	char progress[256]; /* the last of them, or empty */
};

/* Records a new operation of the current caller. Fails if too many are running. */
MUST_USE bool operation_begin(struct task *t, const char *tool, int64_t at_ms,
			      struct operation_id *id);
void operation_note_progress(const char *id, const char *message);
/* Records the end of an operation, and takes over `envelope`. Older results may expire. */
void operation_end(const char *id, enum operation_state state, char *envelope, int64_t at_ms);

/* Reads an operation's status. Fails if the caller has no such operation, or it has expired. */
MUST_USE bool operation_read(struct task *t, const char *id, int64_t at_ms,
			     struct operation_status *status);
/*
 * Makes the envelope of an operation that has ended the call's own. Unless `keep`, the operation is
 * then forgotten. Fails as operation_read() does.
 */
MUST_USE bool operation_relay(struct call *c, const char *id, bool keep);
/*
 * Waits until the operation ends or has made more than `steps` steps, `cancel_fd` is readable, or
 * the deadline passes. Returns false at once if OPERATIONS_WATCHERS threads are waiting already.
 */
bool operation_watch(const char *id, int64_t steps, int cancel_fd, int64_t deadline_ms);

#endif
