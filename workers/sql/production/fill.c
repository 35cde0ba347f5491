/* Gives the empty tables of a migration check's copy some generated rows. */
#include "workers/sql/generate/generate.h"
#include "workers/sql/session/verbs.h"

enum {
	ROWS_FOR_EACH_TABLE = 100,
	MAX_EXCEPTED = 100000,
};

struct fill_args {
	struct strings_arg except;
};

/* clang-format off */
const struct params fill_tables_params = PARAM_TABLE(fill_args,
	{ PARAM("except", fill_args, except), .max = MAX_EXCEPTED, .verbatim = true });
/* clang-format on */

bool verb_fill_tables(struct task *t, struct request *r)
{
	const struct fill_args *args = r->args;
	const struct generate_options options = { .rows = ROWS_FOR_EACH_TABLE,
						  .scale = 1,
						  .only_empty = true,
						  .except = args->except.items };
	AUTO_TASK struct task work = task_new();
	PGconn *conn = r->session->conn;

	if (!generate_rows(&work, r->session, &options, t->result)) {
		if (session_stopped(r->session) || PQstatus(conn) != CONNECTION_OK)
			return task_inherit(t, &work);
		task_warn(t, "Empty tables were not filled: %s", work.error.message);
	}
	/* Statistics that came in only when this session ends would count as the migration's. */
	return pg_major(conn) < 15 ||
	       pg_command(t, conn, "SELECT pg_catalog.pg_stat_force_next_flush()");
}
