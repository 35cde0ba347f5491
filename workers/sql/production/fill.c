/* Gives the empty tables of a migration check's copy some generated rows. */
#include "workers/sql/generate/generate.h"
#include "workers/sql/production/queries.h"
#include "workers/sql/schema/catalog.h"
#include "workers/sql/session/verbs.h"

enum {
	ROWS_FOR_EACH_TABLE = 100,
	/* With more tables than this, those that the migration does not name are left for later. */
	MANY_TABLES = 50,
	/* The same, where it takes a further run of the migration to learn which it names. */
	VERY_MANY_TABLES = 200,
	MAX_EXCEPTED = 100000,
};

struct fill_args {
	struct strings_arg except;
	const char *sql; /* all of the migration, or NULL */
	bool costs_run;
};

/* clang-format off */
const struct params fill_tables_params = PARAM_TABLE(fill_args,
	{ PARAM("except", fill_args, except), .max = MAX_EXCEPTED, .verbatim = true },
	{ PARAM("costsRun", fill_args, costs_run) },
	{ PARAM("sql", fill_args, sql), .max = FRAME_MAX_BODY, .verbatim = true });
/* clang-format on */

/* A finding may name a partition, whose rows were generated through its root. */
static bool put_partitions(struct task *t, const struct session *session)
{
	const PGresult *rows = catalog_query(
		t, session, task_printf(t, "%s\n%s", sql_keyed_tables, sql_partition_roots), NULL);
	json_object *partitions = put_array(t->result, "partitions");

	for (int i = 0; i < PQntuples(rows); i++)
		catalog_put_row(push_object(partitions), rows, i);
	return rows != NULL;
}

static bool generate(struct task *t, struct session *session,
		     const struct generate_options *options)
{
	AUTO_TASK struct task work = task_new();

	put_bool(t->result, "partial", options->named_in != NULL);
	if (generate_rows(&work, session, options, t->result))
		return json_count(get(t->result, "tables")) == 0 || put_partitions(t, session);
	if (session_stopped(session) || PQstatus(session->conn) != CONNECTION_OK)
		return task_inherit(t, &work);
	task_warn(t, "Empty tables were not filled: %s", work.error.message);
	return true;
}

bool verb_fill_tables(struct task *t, struct request *r)
{
	const struct fill_args *args = r->args;
	PGconn *conn = r->session->conn;
	const PGresult *all = catalog_query(t, r->session, sql_tables_with_rows, NULL);

	if (!all)
		return false;
	/* This only saves work: the generator counts the rows of every table that is left. */
	const PGresult *with_rows = pg_try(t, conn, pg_text(all, 0, "query"), PG_NO_PARAMS);
	json_object *except = task_array(t);
	const struct generate_options options = {
		.rows = ROWS_FOR_EACH_TABLE,
		.scale = 1,
		.only_empty = true,
		.except = except,
		.named_in = pg_int(all, 0, "tables") >
					    (args->costs_run ? VERY_MANY_TABLES : MANY_TABLES)
				    ? args->sql
				    : NULL,
	};

	push_all(except, args->except.items);
	for (int i = 0; i < PQntuples(with_rows); i++)
		push_string(except, pg_text(with_rows, i, "name"));
	if (PQntuples(with_rows) < pg_int(all, 0, "tables") && !generate(t, r->session, &options))
		return false;
	/* Statistics that came in only when this session ends would count as the migration's. */
	return pg_major(conn) < 15 ||
	       pg_command(t, conn, "SELECT pg_catalog.pg_stat_force_next_flush()");
}
