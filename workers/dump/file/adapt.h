/*
 * Adapts a dump's statements to the sandbox, which has another name and other roles than the
 * database that was dumped.
 */
#ifndef WORKERS_DUMP_FILE_ADAPT_H
#define WORKERS_DUMP_FILE_ADAPT_H

#include "workers/dump/file/replay.h"

/*
 * Returns the SQL to run for a statement, which the task owns, or NULL if it is left out. What is
 * lost by that is listed as skipped.
 */
const char *adapt_statement(struct task *t, struct replay *r, const struct outline *o);

#endif
