/*
 * Job control for a command on a pseudo-terminal. The kernel lets a process group be stopped only
 * if its parent is in the same session. So the inner process leads the terminal's session, as a
 * shell would, and passes a stop on to the user's own job.
 */
#ifndef WORKERS_EXEC_IO_JOB_H
#define WORKERS_EXEC_IO_JOB_H

#include "workers/exec/io/streams.h"

/* Makes us the leader of the terminal's session. Returns false if the command has no keyboard. */
bool job_lead_session(const struct streams *s);
/* In the command's process: makes it the terminal's foreground group. */
MUST_USE bool job_enter_foreground(const struct streams *s);
/* Shows what the stopped command has written, and gives the user's terminal back. */
void job_suspend(struct streams *s);
/* Takes the user's keyboard again. */
void job_resume(struct streams *s);
/*
 * Discards the input that is on its way. A command can make the user's terminal send some, by
 * asking it a question, and the user's shell would read that as typed.
 */
void job_discard_input(const struct streams *s);

#endif
