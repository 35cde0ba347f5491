/*
 * Takes probes in the client's own session. They use named statements and portals, so the client's
 * unnamed ones last, and send no Sync, so its implicit transaction does too.
 */
#ifndef WORKERS_SQL_OBSERVER_PROBES_H
#define WORKERS_SQL_OBSERVER_PROBES_H

#include "workers/sql/observer/connection.h"

/* Leaves a mark that lasts as long as the open transaction, and does not count as a statement. */
MUST_USE bool probes_mark(struct connection *c);
/*
 * Probes in the open transaction, after `just_run` or NULL. The task owns the result. If
 * `committed` is given, it is set to whether the transaction of the last mark has ended, and all
 * tables are then described.
 */
MUST_USE json_object *probes_take(struct task *t, struct connection *c, const struct step *just_run,
				  bool *committed);
/*
 * Probes in a transaction of its own, while the client has none. The server will not hand in and
 * reset the session's counters before the client's next transaction ends.
 */
MUST_USE json_object *probes_take_between(struct task *t, struct connection *c, bool all_tables);

#endif
