/*
 * Finding and ending the processes of a dedicated cluster, which may try to hide. They carry a
 * mark that they cannot shed: a value of RLIMIT_LOCKS, a limit that Linux keeps but never applies.
 */
#ifndef SUPERVISOR_DEDICATED_PROCESSES_H
#define SUPERVISOR_DEDICATED_PROCESSES_H

#include "ipc/base/task.h"

/* Marks this process, and all that it starts, as belonging to the cluster in `dir`. */
MUST_USE bool processes_mark(struct task *t, int dir, const char *id);
/*
 * Asks the postmaster for a fast shutdown or, with `at_once`, an immediate one, and kills whatever
 * is left after a while.
 */
MUST_USE bool processes_end(struct task *t, int dir, const char *id, bool at_once);
/* Removes the System V segment that a killed postmaster left, as the next start would have. */
void processes_free_segment(int dir);

#endif
