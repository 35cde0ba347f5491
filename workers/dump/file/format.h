/* Tells a dump's format from its first bytes. */
#ifndef WORKERS_DUMP_FILE_FORMAT_H
#define WORKERS_DUMP_FILE_FORMAT_H

#include "ipc/base/task.h"

#define FORMAT_HEAD_BYTES KIB(2)

enum format_kind {
	FORMAT_PLAIN,
	FORMAT_CUSTOM,
	FORMAT_TAR,
	FORMAT_DIRECTORY,
};

/* As pg_dump's --format names them. */
extern const char *const format_names[];

struct format {
	enum format_kind kind;
	bool gzipped;
	/* Of an archive */
	unsigned source_major; /* of the server that was dumped */
	unsigned reader_major; /* of the oldest pg_restore that will do */
};

/* Reads the format of a file or a directory. Fails, naming the cause, if it is no Postgres dump. */
MUST_USE bool format_read(struct task *t, int dump, struct format *format);
/* Does the same for a file's first bytes, of which there are at most FORMAT_HEAD_BYTES. */
MUST_USE bool format_parse(struct task *t, const char *head, size_t len, struct format *format);

#endif
