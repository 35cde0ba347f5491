/* Looking after the dedicated clusters of a managed cluster. A failure is a warning. */
#ifndef WORKERS_ADMIN_CLEANUP_CLUSTERS_H
#define WORKERS_ADMIN_CLEANUP_CLUSTERS_H

#include "workers/admin/metadata/connection.h"

/* Does as clusters_tend(), and starts all unexpired sandboxes, so that their URLs work. */
void clusters_start_all(struct task *t, struct server *server);
/*
 * Makes durable the sandboxes that a killed with-database was to keep. If the managed cluster has
 * just been started, starts the dedicated ones too.
 */
void clusters_tend(struct task *t, struct server *server);
/* Removes the clusters of sandboxes that are deleted, such as by a release that knows of none. */
MUST_USE bool clusters_remove_orphans(struct task *t, struct admin *a, struct server *server);

#endif
