/*
 * A link is the front's end of the channel to one worker. These functions have the supervisor start
 * and kill workers, and exchange frames with them. Each thread may use links of its own.
 */
#ifndef SUPERVISOR_FRONT_CLIENT_LINK_H
#define SUPERVISOR_FRONT_CLIENT_LINK_H

#include "ipc/wire/control.h"
#include "ipc/wire/frame.h"
#include "supervisor/front/call/call.h"

struct link {
	enum role role;
	struct worker worker; /* worker.channel is -1 once the link is closed */
};

enum wait {
	WAIT_READY,
	WAIT_CANCELLED,
	WAIT_TIMED_OUT,
};

/* Sets the channel to the supervisor. Called once, before any thread starts. */
void link_use_supervisor(enum role own_role, int control);

/*
 * Asks the supervisor for a listening socket, which it grants only at the start. If it
 * cannot make one, *listener is -1 and the reply has the reason.
 */
MUST_USE bool link_listen(struct task *t, const struct listen_request *request,
			  struct listen_reply *reply, int *listener);

/* Has the supervisor start a worker. */
MUST_USE bool link_open(struct task *t, enum role role, struct link *link);
/* Starts an admin worker that only reads the settings, sends them as one reply, and ends. */
MUST_USE bool link_open_settings(struct task *t, struct link *link);
/*
 * Sends a frame. A failure is left for link_receive() to report, since the worker may have sent its
 * own error before it ended.
 */
void link_send(const struct link *link, const struct frame *frame);
/* Waits for a frame, a cancellation or the deadline. `cancel_fd` may be -1. */
enum wait link_wait(const struct link *link, int cancel_fd, int64_t deadline_ms);
/*
 * Reads a reply, and passes its warnings and error to the task. Returns its result, which the
 * task owns, or NULL. `blob` may be NULL. A worker that sends anything else is killed.
 */
MUST_USE json_object *link_receive(struct task *t, struct link *link, struct buf *blob);
/* Waits for the reply and reads it as link_receive() does. Gives the worker up if none comes. */
MUST_USE json_object *link_await_reply(struct task *t, struct link *link, int cancel_fd,
				       int timeout_ms);
/*
 * link_read() and link_take_reply() are the two halves of link_receive(), for a caller that expects
 * other frames before the reply. `reply` is NULL if no frame could be read.
 */
MUST_USE bool link_read(const struct link *link, struct frame *frame);
MUST_USE json_object *link_take_reply(struct task *t, struct link *link, struct frame *reply,
				      struct buf *blob);
/* Decodes a reply's result as params_decode() does. A NULL result gives NULL. */
MUST_USE void *link_decode(struct task *t, const struct params *params, json_object *result);
/* Closes the channel, which tells the worker to end. */
void link_close(struct link *link);
/* Has the supervisor kill a worker that is no longer needed. */
void link_kill(struct link *link);
/* Has the supervisor kill a worker that has died or hung, and log and count the failure. */
void link_give_up(struct link *link);

/* Reads one of the supervisor's counters. */
MUST_USE bool link_read_tally(struct task *t, enum tally tally, uint32_t *count);

/* Under `agent run`: has the supervisor start the agent's endpoint, which replies once. */
MUST_USE bool link_open_endpoint(struct task *t, const struct endpoint_request *request,
				 struct link *link);
/* Under `agent run`: stops our job. Once it goes on, returns whether it is in the foreground. */
bool link_suspend(void);

#endif
