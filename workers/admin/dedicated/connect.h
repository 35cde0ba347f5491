/* The admin's session in a dedicated cluster, by which that becomes one more server. */
#ifndef WORKERS_ADMIN_DEDICATED_CONNECT_H
#define WORKERS_ADMIN_DEDICATED_CONNECT_H

#include "workers/admin/dedicated/dedicated.h"

/* Returns the options by which clients reach the cluster, without a user or a password. They
 * borrow from `d`. */
struct pg_options dedicated_address(struct dedicated *d);
/*
 * Logs in to the database `postgres` of a cluster that has been started, and starts it again if it
 * has died. The password is that of the cluster `password_of`, since a new copy still has its
 * origin's. The task owns the server, whose metadata is the managed cluster's.
 */
MUST_USE struct server *dedicated_connect(struct task *t, struct dedicated *d,
					  const char *password_of);
/*
 * Whether any client is connected or, with `or_prepared`, has left a prepared transaction, by the
 * cluster's own word. One that is down has none.
 */
bool dedicated_has_sessions(const struct dedicated *d, bool or_prepared);
/*
 * Lists, as {kind, name}, what the cluster `own` holds that a dump of `database` lacks: its other
 * databases, replication slots and the like. The task owns the array.
 */
MUST_USE json_object *dedicated_extras(struct task *t, const struct server *own,
				       const char *database);

#endif
