/* A table's family: itself, its partitions, and the tables that inherit from it. */
#ifndef WORKERS_DUMP_SUBSET_FAMILY_H
#define WORKERS_DUMP_SUBSET_FAMILY_H

#include "workers/dump/rows/rows.h"

/* The task owns the members. */
struct family {
	const struct rows_table *head;
	const struct rows_table **members; /* without those that are foreign, or excluded */
	size_t count;
	const char
		*from; /* an item for FROM, with their tableoid, ctid and columns; NULL if none */
};

/* Returns the family of each of rows->tables, in that order; or NULL on failure. */
MUST_USE const struct family *family_read_all(struct task *t, const struct rows *rows);
/* Returns `family` if its head is partitioned, and otherwise a family of only that table. */
struct family family_without_heirs(struct task *t, const struct family *family);
/* Returns a `from` that names each member, and so reads no other table; NULL if there is none. */
const char *family_list(struct task *t, const struct family *family);

#endif
