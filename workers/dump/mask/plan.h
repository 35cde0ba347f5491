/* The decision, for each column of a masked source, whether it is kept and else how it is replaced.
 */
#ifndef WORKERS_DUMP_MASK_PLAN_H
#define WORKERS_DUMP_MASK_PLAN_H

#include "ipc/args/mask.h"
#include "workers/dump/mask/type.h"
#include "workers/dump/rows/rows.h"

/* A column of a table. A partitioned table's stands for that of all its partitions. */
struct plan_column {
	const struct rows_table *table;
	const struct rows_column *column;
	const char *type_oid, *type_name;
	const struct type *type;
	const json_object *labels; /* to which a CHECK or partitions limit it, or NULL */
	const json_object *words;  /* of its expression, if it is generated */
	bool not_null;
	bool has_rows; /* to copy */
	bool in_key;   /* on either side of a foreign key */
	/* The decision */
	const struct mask_rule *rule; /* or NULL */
	bool masked;
	bool to_null;
	struct masker *masker;
};

/* The task owns the members. */
struct plan {
	const struct rows *rows;
	struct plan_column *
		*of_table; /* by the table's place in rows->tables; NULL for a partition */
	struct plan_column *columns;
	size_t count;
	json_object *heirs;	    /* by a table's oid, the oids of those that inherit from it */
	const PGresult *keys;	    /* mask_keys.sql */
	const PGresult *conditions; /* mask_conditions.sql */
	const PGresult *types;	    /* mask_types.sql */
	json_object *type_rows;	    /* by a type's oid, its row there */
};

/* catalog.c: fills in all but the decisions. It takes no lasting lock. */
MUST_USE bool plan_read_catalog(struct task *t, const struct rows *rows, struct plan *plan);
/* Returns the column of a table, or of a partition's root. NULL if the table is not copied. */
struct plan_column *plan_find(const struct plan *plan, Oid table, const char *column);
/* Returns the columns that stand for a table's, and sets *count, which may be 0. */
struct plan_column *plan_columns_of(const struct plan *plan, Oid table, size_t *count);
/* Returns "schema.table.column", as a rule would name it. */
const char *plan_name(struct task *t, const struct plan_column *column) NEVER_NULL;

/* decide.c: makes the decisions. Fails if a rule names nothing, or cannot be met. */
MUST_USE bool plan_decide(struct task *t, const struct plan *plan, const struct mask_rules *rules);

#endif
