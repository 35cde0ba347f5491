/*
 * A system call that a confined program's filter has handed to us (seccomp_unotify(2)). The calling
 * thread waits until the question is answered, once.
 */
#ifndef POLICY_ENFORCE_QUESTION_H
#define POLICY_ENFORCE_QUESTION_H

#include <sys/types.h>

#include "ipc/base/task.h"

struct question {
	int filter; /* the descriptor that it came on; borrowed */
	uint64_t id;
	pid_t thread;
	int call; /* SYS_connect, for example */
	uint64_t args[6];
};

/* Reads the next question. Returns false if its caller has been interrupted since it was seen. */
MUST_USE bool question_receive(int filter, struct question *q);
/* Whether the caller is still waiting. */
bool question_is_open(const struct question *q);
/* Copies up to `len` bytes of the caller's memory. Returns their number, or -1 with errno. */
ssize_t question_read(const struct question *q, uint64_t address, void *out, size_t len);
/* Returns the path of a file of the caller's in /proc, such as "fd/3". The caller frees it. */
char *question_proc_path(const struct question *q, const char *name, int number) NEVER_NULL;
/*
 * Returns the path by which we reach the file that the caller names `given`. A relative one starts
 * at the caller's descriptor `dir`, or at its working directory if that is negative.
 */
const char *question_path(struct task *t, const struct question *q, int dir,
			  const char *given) NEVER_NULL;

/* Ends the call without running it: it returns `value`, or fails if `error` is not 0. */
void question_answer(const struct question *q, int value, int error);
/* Lets the call run. Another thread may have changed what it points to, so this checks nothing. */
void question_continue(const struct question *q);
/*
 * Gives the caller a copy of `fd`, as its descriptor `number`, or as a new one if that is -1.
 * Returns the number, or -1 with errno.
 */
int question_give(const struct question *q, int fd, int number, bool close_on_exec);

#endif
