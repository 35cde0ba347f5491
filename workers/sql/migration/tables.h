/* The tables and views that a copy has at one moment, with what it takes to read their rows. */
#ifndef WORKERS_SQL_MIGRATION_TABLES_H
#define WORKERS_SQL_MIGRATION_TABLES_H

#include "workers/pg/pg.h"

struct column {
	int64_t number;
	const char *name;
	const char *quoted;
	const char *type;    /* as SQL */
	const char *version; /* of its row in pg_attribute, which any ALTER TYPE replaces */
	int64_t type_oid, modifier;
	bool is_text, generated;
	bool in_key;
	bool in_partition_key;
	bool is_new; /* an earlier file of the branch added it */
	bool lost;   /* data_loss has reported values of it */
};

struct table {
	const char *oid;
	const char *schema, *name;
	const char *key;    /* schema.name, for results */
	const char *quoted; /* for SQL */
	const char *file;
	struct table *root; /* of a partition */
	char kind;	    /* as relkind */
	bool forced;	    /* it has FORCE ROW LEVEL SECURITY */
	bool has_children;  /* partitions, or tables that inherit */
	bool bookkeeping;
	bool is_new; /* an earlier file of the branch made it; passed over as bookkeeping is */
	struct column *columns, *columns_end;
	bool saved;	  /* the baseline has a copy of its rows */
	int64_t rows;	  /* how many were saved; for a partitioned root, in all partitions */
	bool hides_rows;  /* row security hid rows from the owner at the start */
	bool saved_apart; /* its rows are saved in a table of their own */
	int64_t updated, deleted; /* the server's counts at the start */
	int64_t lost_rows;	  /* how many data_loss has reported */
};

struct tables {
	struct table *all, *end;
	json_object *index_of;	    /* positions in `all`, by OID and by key */
	int64_t lost_large_objects; /* how many data_loss has reported */
};

/* Reads the user's tables and views from the catalog. The task owns the memory. */
MUST_USE bool tables_read(struct task *t, PGconn *conn, const json_object *bookkeeping,
			  struct tables *tables);
/* Finds a table by its OID or its key. Returns NULL if there is none. */
struct table *tables_find(const struct tables *tables, const char *oid_or_key);
/* Returns an SQL array of OIDs: of the bookkeeping tables, or else of the tables to probe. */
const char *tables_oids(struct task *t, const struct tables *tables, bool bookkeeping) NEVER_NULL;

/* Finds a column by name. Returns NULL if there is none. */
const struct column *table_column_named(const struct table *table, const char *name);
/* Finds a column by its attnum in a later state of the same table, or returns NULL. */
const struct column *table_same_column(const struct table *later, const struct column *column);
bool column_retyped(const struct column *earlier, const struct column *later);
bool column_is_timestamp(const struct column *column);
/* Whether a column is, by its type and name, the time of its row's last change. */
bool column_is_stamp(const struct column *column);

#endif
