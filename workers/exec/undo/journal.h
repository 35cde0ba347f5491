/*
 * Puts the repository back as it was, where no overlay can take a command's changes. The command's
 * filter asks before each call that may change a file, and the file is saved first. So only what
 * the command touched is put back. This is against accidents: a second thread could get a change
 * past it.
 */
#ifndef WORKERS_EXEC_UNDO_JOURNAL_H
#define WORKERS_EXEC_UNDO_JOURNAL_H

#include "policy/enforce/question.h"
#include "workers/exec/confine/plan.h"

struct journal;

/*
 * Waits for any other journal on this repository to end, until the deadline or until `cancel_fd` is
 * readable. The task owns the result.
 */
MUST_USE struct journal *journal_new(struct task *t, const struct plan *plan, int cancel_fd,
				     int64_t deadline_ms);
/* Saves what the call may change, and lets it run. If that cannot be saved, the call fails. */
void journal_answer(struct journal *journal, const struct question *q);
/* Puts back all that was saved, and keeps what that replaces. Warns of what cannot be. */
void journal_undo(struct task *t, struct journal *journal);

#endif
