/*
 * Makes each of the client's statements a step of the timeline, as the runner does with a script's.
 * After a function here has returned false, the caller must call step_fail().
 */
#ifndef WORKERS_SQL_OBSERVER_STEPS_H
#define WORKERS_SQL_OBSERVER_STEPS_H

#include "workers/sql/observer/connection.h"

/* Takes the probe that a statement will be compared with, if none is known. Parsing takes locks. */
MUST_USE bool step_prepare(struct connection *c, const char *sql);
/* Call this just before the statement is sent to be executed, and step_end() once it has run. */
MUST_USE bool step_begin(struct connection *c, const char *sql);
MUST_USE bool step_end(struct connection *c, const char *sql);
/* Gives the client the error, records it, and brings the server to where it takes requests again.
 */
void step_fail(struct connection *c, const char *sql);
/* Records the statement that is still under way as the command's failure, if there is one. */
void step_abandon(struct connection *c);

#endif
