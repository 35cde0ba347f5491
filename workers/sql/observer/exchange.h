/*
 * Sending a request to the server and reading its answer. Only one is ever under way. A function
 * that returns false has left the server's error in the connection, unless the server has gone.
 */
#ifndef WORKERS_SQL_OBSERVER_EXCHANGE_H
#define WORKERS_SQL_OBSERVER_EXCHANGE_H

#include "workers/sql/observer/connection.h"

/* Who gets an answer. Notices, notifications and changed settings always go to the client. */
enum audience {
	FOR_CLIENT,
	FOR_QUERY, /* the client too, but it sent a simple query, and we the extended protocol */
	FOR_US,
};

/* Reads answers up to one whose type is in `ends`, or up to an error if that is not "Z". */
MUST_USE bool exchange_await(struct connection *c, enum audience audience, const char *ends);
/* Sends a Flush, and then does the same. */
MUST_USE bool exchange_flush(struct connection *c, enum audience audience, const char *ends);
/* Sends a Sync, which commits an implicit transaction and tells us the state. */
MUST_USE bool exchange_sync(struct connection *c);
/* Runs a simple query of our own. */
MUST_USE bool exchange_query(struct connection *c, const char *sql);
/* Passes on a message of the server's that answers no request, or that we need not understand. */
void exchange_pass(struct connection *c, struct message m);
/* Gives the client the completion of its statement. */
void exchange_complete(struct connection *c);
/* Tells the client that the server is ready for a query. */
void exchange_ready(struct connection *c);
/* Returns the kept error as a message. */
struct message exchange_error(const struct connection *c);

#endif
