/*
 * Lists where a migration script's statements are, and the comments that are addressed to us, such
 * as "-- pgsandbox: accept data_loss REASON".
 */
#ifndef IPC_SQL_OUTLINE_H
#define IPC_SQL_OUTLINE_H

#include "ipc/base/task.h"

struct outline_statement {
	const char *text; /* in the script */
	size_t len;
	const char *start; /* past the comments with which the text may begin */
	size_t line, last_line;
};

struct directive {
	const char *text; /* what follows "pgsandbox:", trimmed */
	size_t line;
	/* The one that it is in, or that ends on its line, or else the next. May be NULL. */
	const struct outline_statement *statement;
};

struct outline {
	struct outline_statement *statements; /* of both halves, in the script's order */
	size_t count;
	/* The statements that are not in a Down half: the nth is statement n + 1 of a run. */
	const struct outline_statement **up;
	size_t up_count;
	struct directive *directives;
	size_t directive_count;
	size_t down_line, cut_line; /* as in struct migration_file */
};

/* Assumes standard_conforming_strings. The task owns the result, which points into the script. */
struct outline outline_read(struct task *t, const char *script);

#endif
