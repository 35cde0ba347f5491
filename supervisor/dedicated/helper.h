/*
 * The cluster helper's work for dedicated clusters. It is a short-lived process that switches to
 * the uid that Postgres runs as, and serves one struct dedicated_request from an admin worker.
 */
#ifndef SUPERVISOR_DEDICATED_HELPER_H
#define SUPERVISOR_DEDICATED_HELPER_H

/* Returns the exit status. `major` names the managed cluster, and is 0 for the default one. */
int dedicated_helper_main(int admin, unsigned major);

#endif
