/*
 * Reads a SQL script of any size as psql does, in flat memory: statement by statement, and the rows
 * of a COPY in pieces. A script that pg_dump's header opens must be closed by its trailer.
 */
#ifndef WORKERS_DUMP_FILE_SCRIPT_H
#define WORKERS_DUMP_FILE_SCRIPT_H

#include "ipc/sql/split.h"
#include "workers/dump/file/input.h"

#define SCRIPT_MAX_STATEMENT_BYTES MIB(256)

enum line_ends {
	LINE_ENDS_UNKNOWN,
	LINE_ENDS_LF,
	LINE_ENDS_CRLF, /* as the first line's; they are all read as LF */
};

struct script {
	gzFile input;
	size_t chunk_bytes;
	struct buf text;
	size_t at; /* the first byte of `text` that has not been returned */
	bool at_end, at_line_start, in_rows;
	enum line_ends line_ends;
	int64_t lines_read;
	bool in_dump, in_cluster; /* between a header and its trailer */
	/* What has been seen so far */
	int64_t line; /* on which the last statement or command starts */
	int64_t bytes;
	bool has_bom;
	bool is_cluster;       /* pg_dumpall wrote it */
	unsigned source_major; /* or 0 */
	size_t tables_with_data;
};

enum script_item {
	SCRIPT_FAILED,
	SCRIPT_END,
	SCRIPT_STATEMENT,
	SCRIPT_COMMAND, /* one of psql's, whose whole line statement->text and len give */
};

/* Opens the script in a file or a pipe, which may be gzipped. The task owns the script. */
struct script *script_open(struct task *t, int fd) NEVER_NULL;
/*
 * Reads the next statement, which is valid until the next read. If it has copy_data, its rows are
 * read by script_rows(), or else passed over.
 */
MUST_USE enum script_item script_next(struct task *t, struct script *s, bool standard_strings,
				      struct statement *statement);
/* Reads the next piece of a COPY's rows. *len is 0 after the last. */
MUST_USE bool script_rows(struct task *t, struct script *s, const char **rows, size_t *len);

#endif
