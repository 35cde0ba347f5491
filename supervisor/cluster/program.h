/* Runs one of Postgres's programs, with a fixed environment and no shell. */
#ifndef SUPERVISOR_CLUSTER_PROGRAM_H
#define SUPERVISOR_CLUSTER_PROGRAM_H

#include "supervisor/cluster/directory.h"

struct program {
	const char *const *argv; /* argv[0] is an absolute path */
	const char *input;	 /* a few lines for stdin, or NULL */
	int output_fd;		 /* takes stdout and stderr */
	int dir_fd;		 /* inherited as CLUSTER_DIR_FD; or -1 */
	int lock_fd;		 /* held until the program and its children end; or -1 */
	bool detach;		 /* run in a session of its own, to outlive us */
};

/* Starts the program and returns its pid, or -1. If exec fails, the reason goes to `output_fd`. */
pid_t program_start(const struct program *program);
/* Runs the program to its end, and returns whether it exited with 0. */
MUST_USE bool program_run(const struct program *program);

/* The two halves of program_start() in the child, for a caller that confines it in between. */
void program_prepare(const struct program *program);
_Noreturn void program_exec(const struct program *program);

/* Unblocks every signal and restores its default action, in a child that is about to exec. */
void program_reset_signals(void);

#endif
