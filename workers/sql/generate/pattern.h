/* Finds text that a regular expression matches. It knows the common syntax, and guesses at the
 * rest. */
#ifndef WORKERS_SQL_GENERATE_PATTERN_H
#define WORKERS_SQL_GENERATE_PATTERN_H

#include "ipc/base/task.h"

enum {
	PATTERN_MAX_LEN = 256
};

/*
 * Returns an array with a string for each character of such a text, which holds the characters that
 * may stand there. An open-ended repeat is taken `repeats` times, and an optional part only if that
 * is above 1. Of alternatives, the one numbered `branch` is taken, or else the last.
 */
json_object *pattern_example(struct task *t, const char *regex, int repeats, int branch) NEVER_NULL;
/* Returns the regular expression for a pattern of LIKE or SIMILAR TO. */
const char *pattern_from_like(struct task *t, const char *like) NEVER_NULL;

#endif
