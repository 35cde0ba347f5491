/* The input `subset` of clone_database. */
#ifndef IPC_ARGS_SUBSET_H
#define IPC_ARGS_SUBSET_H

#include "ipc/wire/param.h"

enum {
	SUBSET_MAX_TABLES = 1000,
	SUBSET_MAX_ROWS = 10000000,
};

/* Which rows of one table are chosen. Exactly one of the three ways is set. */
struct subset_choice {
	const char *table;
	const char *where;
	const char *percent; /* a decimal number */
	struct optional_int limit;
};

/* Checks `subset`, and returns its choices, which end with a NULL table. The task owns them. */
MUST_USE const struct subset_choice *subset_decode(struct task *t, const json_object *subset);

#endif
