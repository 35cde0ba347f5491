/* The observer's state, and that of each connection that the command makes. See README.md. */
#ifndef WORKERS_SQL_OBSERVER_CONNECTION_H
#define WORKERS_SQL_OBSERVER_CONNECTION_H

#include "workers/sql/migration/timeline.h"
#include "workers/sql/observer/peer.h"

enum {
	MAX_CONNECTIONS = 400
};

struct observer {
	struct task *t;		   /* its result and error are the reply to the front */
	struct pg_options options; /* with which the copy's role logs in to the copy */
	json_object *trace;	   /* NULL in a run that is not probed */
	int64_t transaction_count;
	bool knows_tls, has_tls; /* whether our connections to the server use TLS */
	struct connection *connections[MAX_CONNECTIONS]; /* with NULL in the free places */
};

enum transaction_state {
	STATE_IDLE,
	STATE_IMPLICIT, /* a transaction without BEGIN, which the next Sync commits */
	STATE_BLOCK,
	STATE_FAILED,
};

struct connection {
	struct observer *observer;
	struct peer client, server;
	PGconn *conn; /* libpq logs in, and we then use its socket ourselves */
	uint32_t cancel_key;
	bool is_to_copy; /* a connection to any other database is only passed on */
	bool standard_strings;
	enum transaction_state state;
	bool own_block;	  /* we sent the BEGIN of the open transaction */
	bool hides_begin; /* the server's warning about a second BEGIN is due to ours */
	/* From the server's last answers: */
	struct buf error;      /* the body of an ErrorResponse, until the client has it */
	struct buf completion; /* a whole message, kept back until the statement has been probed */
	struct buf row;	       /* the body of the last DataRow of a query of ours */
	char tag[32];	       /* of the client's last statement; empty if it has none */
	size_t shift; /* how many characters of the client's query precede that statement */
	struct timeline timeline;
	const char *running; /* the client's statement that is under way, or NULL */
};

/* Answers the client's start-up, and logs in for it. False if the connection is to be closed. */
MUST_USE bool login_serve(struct connection *c);
/* Serves the client's requests until either side leaves. */
void requests_serve(struct connection *c);
/* Serves a simple query, up to its ReadyForQuery. */
void query_serve(struct connection *c, const char *sql);

#endif
