/* Whether two schemas are the same by name, but for the order of columns and for bookkeeping. */
#ifndef WORKERS_SQL_MIGRATION_DRIFT_H
#define WORKERS_SQL_MIGRATION_DRIFT_H

#include "workers/sql/schema/model.h"

struct drift {
	const char *differences; /* the first few, in words; NULL if there are none */
	bool columns_moved;
};

/* The task owns the text. */
struct drift drift_between(struct task *t, const json_object *bookkeeping,
			   const struct model *wanted, const struct model *found);

#endif
