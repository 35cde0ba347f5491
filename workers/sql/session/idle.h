/*
 * Keeps a session open between two calls. The second call must not be able to tell, so a session is
 * kept only after plain queries, and reused only if a new login would be the same.
 */
#ifndef WORKERS_SQL_SESSION_IDLE_H
#define WORKERS_SQL_SESSION_IDLE_H

#include "ipc/sql/split.h"
#include "workers/sql/session/session.h"

/* Whether DISCARD ALL undoes all that such a statement can do to its session. */
bool idle_admits(const struct statement *statement);
/* Resets the session for another call. If that returns false, call session_reset(). */
bool idle_begin(struct session *s, bool readonly);
/* Waits for the next request, and leaves the session asleep. False if none comes in time. */
bool idle_wait(struct session *s);
/* Checks that the session is as a new one would be. If it is not, it stays asleep. */
bool idle_wake(struct session *s);

#endif
