/* Fires each table's triggers and rules with an UPDATE, a DELETE and an INSERT. */
#include "ipc/base/text.h"
#include "workers/sql/migration/breaks/queries.h"
#include "workers/sql/migration/breaks/trial.h"

#define TIMED_OUT "57014"

/*
 * Whether the code failed, as opposed to refusing our row with RAISE or leaving it to fail a
 * constraint. An error about values counts only in a statement of the code's own.
 */
static bool is_fault(const PGresult *result)
{
	static const char *const in_code[] = {
		"22", "23502", "23514", "2F", "39", "54001", "55000"
	};
	const char *state = trial_state(result),
		   *raiser = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);

	if (!state || text_equal(raiser, "exec_stmt_raise"))
		return false;
	for (size_t i = 0; i < COUNT_OF(in_code); i++)
		if (text_starts(state, in_code[i]))
			return PQresultErrorField(result, PG_DIAG_CONTEXT) != NULL;
	return trial_is_misfit(state);
}

/* Runs a row's statement. Sets `excused` if it failed, or took too long to tell. */
static const PGresult *run_write(struct trial *trial, const PGresult *rows, int row, bool *excused)
{
	const PGresult *result = trial_write(trial, pg_text(rows, row, "sql"));

	*excused = is_fault(result) || text_equal(trial_state(result), TIMED_OUT);
	return result;
}

static const char *key_of(struct task *t, const PGresult *rows, int row, const char *table)
{
	return task_printf(t, "%s %s", pg_text(rows, row, table), pg_text(rows, row, "event"));
}

bool writes_try_before(struct trial *trial, json_object *outcomes)
{
	const PGresult *rows = trial_query(trial, sql_trial_writes, PG_NO_PARAMS);
	json_object *failed = put_object(outcomes, "writes");

	if (PQntuples(rows) > 0 && trial_find_outlet(trial))
		return true;
	for (int row = 0; row < PQntuples(rows); row++) {
		bool excused;

		if (!run_write(trial, rows, row, &excused))
			return false;
		if (excused) {
			put_bool(failed, key_of(trial->t, rows, row, "oid"), true);
			put_bool(failed, key_of(trial->t, rows, row, "name"), true);
		}
	}
	return rows != NULL;
}

static void report(struct breaks *b, const PGresult *rows, int row, const PGresult *result)
{
	const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
	const struct failure failure = { F_BREAKS_DATABASE_CODE,
					 task_printf(b->t, "%s on %s", pg_text(rows, row, "event"),
						     pg_text(rows, row, "name")),
					 context ? context : pg_text(rows, row, "sql"),
					 pg_text(rows, row, "relname"),
					 trial_state(result),
					 trial_message(result) };
	json_object *finding = causes_report(b, &failure, causes_find(b, &failure));
	const struct table *table = tables_find(&b->cmp->base->start, pg_text(rows, row, "oid"));

	if (table && !get(finding, "table"))
		put_string(finding, "table", table->key);
}

bool writes_try_after(struct trial *trial, struct breaks *b)
{
	const PGresult *rows = trial_query(trial, sql_trial_writes, PG_NO_PARAMS);
	const json_object *failed = get(b->start->outcomes, "writes");
	const char *done = NULL; /* the last table to fail; one failure of each is enough */
	const char *outlet = PQntuples(rows) > 0 ? trial_find_outlet(trial) : NULL;

	if (outlet) {
		gap_add(b->cmp->gaps, GAP_UNTRIED_CODE, NULL, false,
			task_printf(b->t,
				    "Triggers were planned but not fired, since through %s they "
				    "could do what no rollback undoes.",
				    outlet));
		return true;
	}
	for (int row = 0; row < PQntuples(rows); row++) {
		const char *name = pg_text(rows, row, "name");
		bool failed_now;

		if (text_equal(name, done) || get(failed, key_of(b->t, rows, row, "oid")) ||
		    get(failed, key_of(b->t, rows, row, "name")))
			continue;
		const PGresult *result = run_write(trial, rows, row, &failed_now);

		if (!result)
			return false;
		if (is_fault(result))
			report(b, rows, row, result);
		else if (failed_now)
			gap_add(b->cmp->gaps, GAP_UNTRIED_CODE, NULL, true,
				task_printf(b->t,
					    "%s on one row of %s ran out of time, so its triggers "
					    "were not tried.",
					    pg_text(rows, row, "event"), name));
		done = failed_now ? name : done;
	}
	return rows != NULL;
}
