/* The admin worker's state, which its verbs share. */
#ifndef WORKERS_ADMIN_CORE_ADMIN_H
#define WORKERS_ADMIN_CORE_ADMIN_H

#include "ipc/base/task.h"
#include "ipc/wire/control.h"
#include "workers/admin/core/config.h"
#include "workers/admin/core/state.h"
#include "workers/pg/pg.h"

/* The bearer token of `serve`, as the environment gives it. */
struct given_token {
	const struct secret *value; /* NULL if the environment has none */
	const char *variable;
};

struct admin {
	int front;
	int control;	       /* to the supervisor; -1 in a refill */
	int launcher;	       /* where helpers for dedicated clusters are asked for */
	struct task *scope;    /* owns what lives as long as the worker */
	struct buf *blob;      /* of the request being served */
	int file;	       /* the descriptor that came with that request, or -1 */
	struct buf reply_blob; /* of the reply to that request */
	/* How long that request waits for a connection, and whether it jumps the queue. */
	struct pg_timeout timeout;
	bool urgent;
	bool is_unwatched; /* the front reads nothing until the reply, so no progress is sent */
	const struct profile *last_profile; /* the one that it opened last, or NULL */
	int64_t idle_since_ms;
	int64_t next_reclaim_ms; /* when reclaim_poll() next looks */
	struct config config;
	struct state state;
	struct given_token token;
	const struct profile *on_demand[POSTGRES_MAX_MAJOR + 1]; /* managed, by major */
	struct server *servers;		 /* one for each profile that has been used */
	struct watch *watches;		 /* one for each SQL worker that we gave a credential */
	const struct profile *to_refill; /* its pool, after the reply is sent */
	struct {
		struct server *server;
		char *id; /* NULL while there is none */
		int lock; /* the descriptor of the copy's hold */
	} check_copy;
};

/* Reads the token, if one was given, while the sealed descriptor is open. `scope` owns it. */
struct given_token token_from_environment(struct task *scope, int sealed);

#endif
