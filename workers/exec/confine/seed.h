/* Fills a repository's caches from the user's own downloads, so that they work without a network.
 */
#ifndef WORKERS_EXEC_CONFINE_SEED_H
#define WORKERS_EXEC_CONFINE_SEED_H

#include "workers/exec/confine/plan.h"

/*
 * Gives the caches beneath HOME what they lack of plan->seeds. Runs inside the tier, since a
 * command may have put anything there. A file that cannot be given is left for the tool to fetch.
 */
void seed_caches(struct task *t, const struct plan *plan);

#endif
