/* Has pg_restore print a caller's archive as SQL, which is then read like a plain dump. */
#ifndef WORKERS_DUMP_FILE_ARCHIVE_H
#define WORKERS_DUMP_FILE_ARCHIVE_H

#include "workers/dump/file/format.h"
#include "workers/dump/file/replay.h"

typedef bool script_reader(struct task *t, struct script *script, void *context);

/* Gives `read` the archive's schema, with its CREATE DATABASE. Sets hasRows in the result. */
MUST_USE bool archive_read_schema(struct task *t, const struct job *job,
				  const struct format *format, script_reader *read, void *context);
/* Loads the archive in its own order. Rows and indexes are shared out among several sessions. */
MUST_USE bool archive_load(struct task *t, struct replay *replay, const struct format *format);

#endif
