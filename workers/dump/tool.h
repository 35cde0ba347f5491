/* Runs pg_dump or pg_restore. No part of a credential is in its arguments or its environment. */
#ifndef WORKERS_DUMP_TOOL_H
#define WORKERS_DUMP_TOOL_H

#include "workers/dump/job.h"

/* The argument that connects a tool with the job's options. */
#define TOOL_DATABASE "--dbname=service=pgsandbox"

/* The path of one that can read the job's source, and whose output the target can take. */
MUST_USE const char *tool_find(struct task *t, const struct job *job, const char *program,
			       unsigned source_major);
/* A file in memory that tools inherit. The task owns it. Returns its path. */
const char *tool_file(struct task *t, const char *text) NEVER_NULL;
/*
 * Its stdin is the job's archive. Its stdout goes to `output`, or if that is NULL to the archive.
 * A failure gets the code that its first cause suggests, or else `otherwise`.
 */
MUST_USE bool tool_run(struct task *t, const struct job *job, const json_object *argv,
		       struct buf *output, enum error_code otherwise);

#endif
