/* What the files of this folder share: the schema as the generator sees it, and one run's state. */
#ifndef WORKERS_SQL_GENERATE_GENERATOR_H
#define WORKERS_SQL_GENERATE_GENERATOR_H

#include "workers/sql/generate/generate.h"

/* The column that numbers the candidate rows. Every value is a function of it and the seed. */
#define ROW_NUMBER "pgsandbox_n"

/* Types whose values are made in the same way. */
enum family {
	FAMILY_OTHER,
	FAMILY_BOOLEAN,
	FAMILY_INTEGER,
	FAMILY_DECIMAL,
	FAMILY_TEXT,
	FAMILY_BYTES,
	FAMILY_JSON,
	FAMILY_DATE,
	FAMILY_TIMESTAMP,
	FAMILY_TIME, /* of day, or an interval */
	FAMILY_ENUM,
	FAMILY_ARRAY,
	FAMILY_RANGE,
	FAMILY_MULTIRANGE,
	FAMILY_COMPOSITE,
};

/* A type with its modifier. A domain is its base type, with `not_null` and `checks`. */
struct gen_type {
	int64_t oid, declared_modifier;
	const char *name; /* as in pg_type */
	const char *sql;  /* for a cast */
	int64_t modifier;
	enum family family;
	bool not_null;
	const json_object *checks;	/* expressions of VALUE */
	const json_object *labels;	/* of an enum */
	const struct gen_type *element; /* of an array, a range or a multirange */
	struct gen_column *fields;	/* of a composite */
	size_t field_count;
	const struct gen_type *next;
};

enum presence {
	NULL_SOMETIMES,
	NULL_NEVER,
	NULL_ALWAYS,
};

/* One way to make a column's value. A zeroed one gives the natural value of its name and type. */
struct choice {
	const char *sql;
	bool derived;  /* `sql` reads other columns of the row */
	bool constant; /* `sql` is one of the values that the column is compared with */
	enum presence presence;
};

/*
 * A part of a unique key that has few values. Once random picks keep colliding, it becomes a digit
 * of the row's number, which goes through all combinations.
 */
struct digit {
	int64_t size;	 /* how many values there are, or 0 if there is no such limit */
	int64_t divisor; /* the product of the lower digits' sizes, or 0 while picks are random */
};

struct gen_column {
	const char *name, *quoted;
	const struct gen_type *type;
	bool not_null;
	const char *generated;	     /* its expression */
	const char *default_value;   /* if that is a constant */
	const json_object *sequence; /* {quoted, start, step, end, mine} */
	bool referenced;	     /* by a foreign key */
	bool checked;		     /* a CHECK or a partition bound reads it */
	struct column_plan {
		const struct foreign_key *key; /* that gives it its value */
		size_t key_part;
		bool left_null; /* for want of a parent */
		bool unique;	/* each row has a value of its own */
		bool disjoint;	/* and the values lie far apart, for an exclusion constraint */
		int64_t first;	/* of a unique integer */
		struct digit distinct;
		double null_share;
		/* The columns that CHECKs link have equally many, and a row takes the same of each.
		 */
		struct choice *choices;
		size_t choice_count;
		const char *choice_sql; /* which one a row takes */
	} plan;
};

/* A CHECK of the table or of a domain, the partition bounds, or an expression that must not fail.
 */
struct gen_check {
	const char *sql;
	bool advisory; /* it guides the search, but no row is left out for it */
	bool *reads;   /* for each column */
	struct gen_check *next;
};

/* A unique index or an exclusion constraint. */
struct gen_key {
	const json_object *parts; /* columns and expressions, as SQL */
	bool *reads;		  /* for each column */
	bool exclusion, deferrable, partial;
	bool plain; /* it is unique, is not partial, and has only columns */
	struct gen_key *next;
};

struct foreign_key {
	const char *name, *qualified;
	const char *alter; /* the start of its ALTER CONSTRAINT, or NULL if it is deferrable */
	struct gen_table *parent;
	const char *from; /* the parent, or one partition of it, for a FROM clause */
	const json_object *referenced;
	struct gen_column **columns;
	size_t count;
	bool required; /* none of its columns may be NULL */
	bool late;     /* it closes a cycle, so it is set once its parent has been filled */
	struct key_plan {
		bool used;
		bool *shared; /* for each column: something else gives it its value */
		bool any_shared;
		int64_t list; /* in pgsandbox_keys; or 0 if the keys are all integers from `first`
			       */
		int64_t first;
		struct digit parents;
		int64_t drawn; /* among how many parents to pick evenly, or 0 to favour some */
	} plan;
};

/* Why Postgres refused a statement, or why a table was not tried. */
struct refusal {
	const char *constraint; /* may be NULL */
	const char *reason;
	char sqlstate[6];
};

struct gen_table {
	int64_t oid;
	const char *schema, *name;
	const char *label; /* schema.name */
	const char *quoted, *from;
	const char *suspend, *resume; /* SQL for its triggers, rules and row security; or NULL */
	const char *left_alone;	      /* whose table it is, if it is not the application's */
	struct gen_column *columns;
	size_t column_count;
	struct gen_check *checks;
	struct gen_key *keys;
	struct foreign_key *foreign_keys; /* the required ones first, and then the widest */
	size_t foreign_key_count;
	/* Set by order.c */
	bool opened, named;
	bool spread_evenly; /* each of its parents will need a child to point back at */
	int64_t existing, wanted;
	size_t visited;
	size_t place;		      /* in the order of filling */
	size_t height;		      /* how many generations of tables descend from it */
	double born_from, born_until; /* when its rows are created, as shares of the whole time */
	struct refusal unfillable;
	/* Set by fill.c */
	int64_t inserted;
	struct refusal shortfall;
};

struct generator {
	struct task *t;
	struct session *session;
	const struct generate_options *options;
	struct gen_table *tables;
	size_t table_count;
	const struct gen_type *types;
	struct gen_table **order; /* the tables to fill, parents first */
	size_t order_count;
	size_t visit;		/* marks the tables that the current walk has seen */
	json_object *undo;	/* statements that put the schema back, to be run last to first */
	json_object *lists;	/* what parents.c has put in pgsandbox_keys */
	json_object *sequences; /* SQL for the next value of each that has been used, by name */
};

/* Whether the run must end: it was stopped, or met an error that is not about the rows. */
static inline bool generator_failed(const struct generator *g)
{
	return g->t->error.code != E_NONE;
}

/*
 * Runs SQL in a savepoint, and returns its result, which `owner` owns. If Postgres refuses it,
 * undoes it, fills `refusal` unless that is NULL, and returns NULL. Check generator_failed() then.
 */
const PGresult *generator_try(struct generator *g, struct task *owner, const char *sql,
			      struct refusal *refusal);

#endif
