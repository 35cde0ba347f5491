/* Runs Git on a checkout, from an exec worker's inner process and so within its tier. */
#ifndef WORKERS_EXEC_BASE_GIT_RUN_H
#define WORKERS_EXEC_BASE_GIT_RUN_H

#include "ipc/base/task.h"

#define GIT_ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct git {
	struct task *t;
	int front;	 /* if it closes, Git is killed */
	const char *top; /* of the checkout */
	const char *tmp; /* where Git may write */
	const char
		*tree; /* if not NULL, the work tree in place of `top`, with an index of its own */
	const char *input; /* a file for its stdin, or NULL */
};

/*
 * Returns Git's output, as an array of the records that end with `terminator`. If Git exits with 1
 * and prints no error, which is how it answers "there is none", the array is empty. Any other
 * failure sets the task's error and returns NULL. The task owns the array.
 */
MUST_USE json_object *git_run(const struct git *git, char terminator, const char *const *args);

#endif
