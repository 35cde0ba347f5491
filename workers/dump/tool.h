/*
 * Finds and runs pg_dump and pg_restore. They run in the C locale, so their own messages are in
 * English. The server's messages, which they quote, may be in any language.
 */
#ifndef WORKERS_DUMP_TOOL_H
#define WORKERS_DUMP_TOOL_H

#include "workers/dump/job.h"

/* The files in memory that the programs inherit. One program runs at a time, so each is reused. */
enum tool_file {
	TOOL_SERVICE,
	TOOL_PASSWORD,
	TOOL_REVOCATIONS,
	TOOL_LIST,
	TOOL_STDOUT,
	TOOL_STDERR,
	TOOL_FILE_COUNT
};

/* One run of a program. */
struct tool {
	const char *program;
	pid_t pid;
	int log; /* its stderr */
	/* Set by tool_wait() */
	const char *message;	/* its stderr from the first error on, shortened */
	bool server_complained; /* it quoted the server, as in "FATAL:  ..." */
};

/* Returns the path of a `program` that can read the source, and whose output the target takes. */
MUST_USE const char *tool_find(struct task *t, const struct job *job, const char *program,
			       unsigned source_major);
/* Makes the files, with mode 0600. Call it before the policy, under which no mode can change. */
void tool_make_files(size_t lanes);
/* Makes this process use the files of that lane, and no longer those of the first. */
void tool_use_lane(size_t lane);
/* Replaces a file's content with `text`, and returns its path. */
const char *tool_file(struct task *t, enum tool_file file, const char *text) NEVER_NULL;
/*
 * Starts a program. `variables` may be NULL. `input` is an archive, which is rewound first, or -1.
 * A program that is given one can make no connection.
 */
struct tool tool_start(struct task *t, const json_object *arguments, const json_object *variables,
		       int input, int output);
/* Waits for the program and returns whether it succeeded. If it did, its stderr is a warning. */
bool tool_wait(struct task *t, struct tool *tool);
/* Sets the task's error from the message of a program that failed, and returns false. */
bool tool_fail(struct task *t, const struct tool *tool, enum error_code code);
/* Runs pg_restore on the job's archive, and collects its stdout. */
MUST_USE bool tool_read_archive(struct task *t, const struct job *job, const json_object *argv,
				struct buf *output);

#endif
