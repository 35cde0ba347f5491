/*
 * Deleting, unasked, the sandboxes that nobody will come back for: those a day past their expiry
 * and without a session, and disposable ones whose holder has died. Only rows with a reclaim_after
 * are taken. A worker that serves calls merely looks for them; a refill deletes them. It also
 * finishes the drops that were deferred: see sandbox/drop.h.
 */
#ifndef WORKERS_ADMIN_CLEANUP_RECLAIM_H
#define WORKERS_ADMIN_CLEANUP_RECLAIM_H

#include "workers/admin/core/admin.h"
#include "workers/admin/metadata/connection.h"

/* Between requests, asks for a refill worker for each connected server that has such sandboxes. */
void reclaim_poll(struct admin *a);
/* Deletes the server's reclaimable sandboxes, and begins no further one after the deadline. */
void reclaim_run(struct server *server, int64_t deadline_ms);
/* Tries the oldest deferred drop that nobody else is at. Returns whether there was one. */
bool reclaim_one_deferred(struct server *server);

#endif
