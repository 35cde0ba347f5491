#include "workers/sql/generate/generate.h"

#include <inttypes.h>

#include "ipc/args/generate.h"
#include "ipc/base/json_parse.h"
#include "workers/sql/generate/cycles.h"
#include "workers/sql/generate/fill.h"
#include "workers/sql/generate/like.h"
#include "workers/sql/generate/order.h"
#include "workers/sql/generate/parents.h"
#include "workers/sql/generate/queries.h"
#include "workers/sql/generate/tables.h"
#include "workers/sql/schema/model.h"
#include "workers/sql/session/verbs.h"

/* Sets the late keys that point at the table at `place`. False if a table proves unfillable. */
static bool close_cycles(struct generator *g, size_t place)
{
	for (size_t n = 0; n <= place; n++) {
		struct gen_table *table = g->order[n];

		for (size_t i = 0; table->inserted > 0 && i < table->foreign_key_count; i++) {
			struct foreign_key *key = &table->foreign_keys[i];
			struct refusal refusal = { 0 };
			const size_t due = key->parent->place > n ? key->parent->place : n;

			if (!key->late || due != place || cycles_close(g, table, key, &refusal))
				continue;
			/* The next try would hide the cause: the parent would only lack this table.
			 */
			if (key->parent->existing + key->parent->inserted == 0) {
				key->parent->unfillable = key->parent->shortfall;
				refusal = parents_missing(g->t, key);
			}
			table->unfillable = refusal;
			return false;
		}
	}
	return true;
}

/*
 * Fills the tables. Returns false if one proves unfillable after it has been given rows, on which
 * other tables' rows may by then depend.
 */
static bool fill_tables(struct generator *g)
{
	g->lists = task_object(g->t);
	g->sequences = task_object(g->t);
	for (size_t i = 0; i < g->order_count; i++) {
		/* Every time, since a rollback keeps the SET CONSTRAINTS of released savepoints. */
		cycles_defer(g, g->order[i]);
		g->order[i]->inserted = 0;
		g->order[i]->shortfall = g->order[i]->unfillable;
	}
	for (size_t i = 0; i < g->order_count && !generator_failed(g); i++) {
		struct gen_table *table = g->order[i];

		if (!table->unfillable.reason)
			fill_table(g, table);
		if (!close_cycles(g, i))
			return false;
	}
	return true;
}

/* Checks what was deferred, renews the statistics, moves the sequences and puts the schema back. */
static bool finish(struct generator *g)
{
	PGconn *conn = g->session->conn;

	/* Each change to a table makes Postgres examine every plan kept for a foreign key. */
	if (!pg_command(g->t, conn, "SET CONSTRAINTS ALL IMMEDIATE; DISCARD PLANS"))
		return false;
	for (size_t i = 0; i < g->order_count; i++)
		if (g->order[i]->inserted > 0) {
			struct refusal refusal = { 0 };
			const char *sql = task_printf(g->t, "ANALYZE %s", g->order[i]->quoted);

			if (!generator_try(g, g->t, sql, &refusal) && refusal.reason)
				task_warn(g->t, "%s was not analyzed: %s", g->order[i]->label,
					  refusal.reason);
		}
	/*
	 * No savepoint may follow: once a transaction has given many relations new files, Postgres
	 * goes through all that it has opened at the end of every savepoint.
	 */
	for (size_t i = 0; i < g->order_count; i++)
		if (generator_failed(g) ||
		    (g->order[i]->inserted > 0 && !fill_sequences(g, g->order[i])))
			return false;
	for (size_t i = json_count(g->undo); i-- > 0;)
		if (generator_failed(g) ||
		    !pg_command(g->t, conn, "%s", json_string_at(g->undo, i)))
			return false;
	return !generator_failed(g) &&
	       (!session_stopped(g->session) || session_fail_stopped(g->t, g->session)) &&
	       pg_command(g->t, conn, "COMMIT");
}

static bool run(struct generator *g)
{
	PGconn *conn = g->session->conn;
	const PGresult *event_triggers = pg_query(g->t, conn, sql_generate_begin, PG_NO_PARAMS);

	if (!event_triggers)
		return false;
	if (pg_text(event_triggers, 0, "suspend")) {
		push_string(g->undo, pg_text(event_triggers, 0, "resume"));
		if (!pg_command(g->t, conn, "%s", pg_text(event_triggers, 0, "suspend")))
			return false;
	}
	if (!generator_read_tables(g) || !order_tables(g))
		return false;
	if (!pg_command(g->t, conn, "SAVEPOINT empty"))
		return false;
	while (!fill_tables(g) && !generator_failed(g))
		if (!pg_command(g->t, conn, "ROLLBACK TO empty"))
			return false;
	return !generator_failed(g) && finish(g);
}

static void report_tables(const struct generator *g, json_object *report)
{
	json_object *tables = put_array(report, "tables"),
		    *unfilled = put_array(report, "unfilled");
	AUTO_BUF struct buf unknown = { 0 };
	size_t unknown_count = 0;

	for (const struct gen_table *table = g->tables; table < g->tables + g->table_count;
	     table++) {
		const struct refusal *why =
			table->unfillable.reason ? &table->unfillable : &table->shortfall;

		if (table->inserted > 0) {
			json_object *entry = push_object(tables);

			put_string(entry, "table", table->label);
			put_int(entry, "inserted", table->inserted);
			if (g->options->only_empty)
				put_string(entry, "key",
					   model_key(g->t, table->schema, NULL, table->name));
		}
		if (table->inserted < table->wanted) {
			json_object *entry = push_object(unfilled);

			put_string(entry, "table", table->label);
			put_string(entry, "constraint", why->constraint);
			put_string(entry, "reason",
				   table->inserted == 0 ? why->reason
							: task_printf(g->t,
								      "only %" PRId64 " of %" PRId64
								      " rows fit: %s",
								      table->inserted,
								      table->wanted, why->reason));
		}
		if (g->options->like && table->wanted > 0 && like_rows(g, table) < 0 &&
		    unknown_count++ < 5)
			buf_join(&unknown, ", ", table->label);
	}
	if (unknown_count > 0)
		task_warn(g->t, "The source has no statistics for %zu of the tables, such as %s.",
			  unknown_count, unknown.data);
}

bool generate_rows(struct task *t, struct session *session, const struct generate_options *options,
		   json_object *report)
{
	struct generator g = { t, session, options, .undo = task_array(t) };

	if (!run(&g)) {
		PQclear(PQexec(session->conn, "ROLLBACK"));
		return false;
	}
	report_tables(&g, report);
	return true;
}

bool verb_generate_rows(struct task *t, struct request *r)
{
	const struct generate_args *args = r->args;
	json_object *like = NULL;

	if (args->like && !json_parse(buf_str(r->blob), r->blob->len, JSON_REPLY, &like, NULL))
		return fail(t, E_WORKER_FAILED, "the source's statistics are not valid JSON");
	const struct generate_options options = { args->rows, args->tables.object, args->seed,
						  task_own_json(t, like),
						  args->scale > 0 ? args->scale : 1 };

	return generate_rows(t, r->session, &options, t->result);
}
