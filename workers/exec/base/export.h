/* Writes a base tree: the files of the commit at which a branch left its base. See README.md. */
#ifndef WORKERS_EXEC_BASE_EXPORT_H
#define WORKERS_EXEC_BASE_EXPORT_H

#include "workers/exec/confine/plan.h"

/*
 * Runs in the outer process. Makes the tree's directory, and changes the plan so that nothing else
 * of the user's can be written. Sets *shared to the open file BASE_SHARED, which the task owns.
 */
MUST_USE bool export_prepare(struct task *t, struct plan *plan, int *shared);
/*
 * Runs in the inner process. Serves VERB_EXPORT_BASE, and perhaps VERB_EXPORT_REST. Returns once
 * the front has closed its channel, which says that the tree may go.
 */
void export_serve(int front, const struct plan *plan, int shared);

#endif
