/* Reads a dump's bytes, which may be gzipped, and counts them as progress. */
#ifndef WORKERS_DUMP_FILE_INPUT_H
#define WORKERS_DUMP_FILE_INPUT_H

#include <zlib.h>

#include "ipc/base/task.h"

#define INPUT_CHUNK_BYTES KIB(256)

/* Opens a file at its start, or a pipe. The task owns the result, and `fd` stays the caller's. */
gzFile input_open(struct task *t, int fd) NEVER_NULL;
/* Appends `count` bytes to `out`, or fewer at the end. Fails if the gzip data is not whole. */
MUST_USE bool input_read(struct task *t, gzFile input, struct buf *out, size_t count);

#endif
