/* Says how a schema differs from the one that it should be. */
#ifndef WORKERS_SQL_MIGRATION_DRIFT_H
#define WORKERS_SQL_MIGRATION_DRIFT_H

#include "workers/sql/schema/model.h"

/* The texts are NULL if the schemas are equal. The task owns them. */
struct drift {
	const char *summary; /* the first few differences, in words */
	const char
		*details; /* lines that start with - for what is wanted, and + for what is there */
	bool columns_moved; /* which alone is no drift */
	bool only_labels;   /* all that differs is that enums have further labels */
};

/* Compares two schemas by name, without the migrator's own tables. */
struct drift drift_find(struct task *t, const json_object *bookkeeping, const struct model *wanted,
			const struct model *actual);

#endif
