#include "supervisor/front/tools/migration/production.h"

#include <sys/param.h>

#include "ipc/base/text.h"

enum {
	MAX_SOURCE_S = 120, /* for all requests */
	MAX_REQUEST_S = 30,
};

static struct sql_session *open_source(const struct migration_check *check)
{
	return sql_session_open(check->c, &(struct selector){ .source = check->args.source });
}

bool migration_try_source(struct migration_check *check)
{
	struct sql_session *session = check->args.source ? open_source(check) : NULL;

	if (session)
		link_close(&session->link);
	return session || !check->args.source;
}

/* Turns the call's error into a text, unless the call has been cancelled. */
static const char *take_error(struct call *c)
{
	const char *message = task_strdup(&c->task, c->task.error.message);

	if (c->task.error.code == E_CANCELLED)
		return NULL;
	task_clear_error(&c->task);
	return message;
}

const json_object *production_ask(struct production *p, enum verb verb, json_object *request)
{
	struct call *c = p->check->c;
	const int64_t seconds = MIN(MAX_REQUEST_S, (p->deadline_ms - now_ms() + 999) / 1000);
	const char *reason = "the time for reading it was used up";
	json_object *result = NULL;

	if (seconds > 0) {
		put_int(request, "timeoutSeconds", seconds);
		result = sql_session_ask(c, p->session, &(struct frame){ verb, request }, seconds,
					 NULL);
		call_release_reply(c);
		if (!result && !(reason = take_error(c)))
			return NULL;
	}
	if (!result)
		put_string(result = task_object(&c->task), "reason", reason);
	return call_check_not_cancelled(c) ? result : NULL;
}

bool production_left_empty(const struct production *p, const char *table)
{
	const struct fill *fill = &p->check->fill;

	return table && get(fill->ever, table) && !get(fill->tables, table);
}

bool production_is_empty(const struct production *p, const char *table)
{
	return get_bool(get(p->sizes, table), "exact") &&
	       get_int(get(p->sizes, table), "rows") == 0;
}

/* Whether triggers failed on a row's values, and no change of the schema explains it. */
static bool failed_on_values(const json_object *finding)
{
	const json_object *broken = get(finding, "broken");

	for (size_t i = 0; i < json_count(broken); i++) {
		const char *state = get_string(json_at(broken, i), "sqlstate");

		if (!state || !(text_starts(state, "22") || text_starts(state, "23")))
			return false;
	}
	return finding_is(finding, F_BREAKS_DATABASE_CODE) &&
	       get_int(finding, "statementIndex") == 0;
}

/* Marks the findings that rest on made-up rows. One that other values might avoid is no error. */
static void mark_generated(const struct migration_check *check)
{
	for (size_t i = 0; i < json_count(check->evidence.findings); i++) {
		json_object *finding = json_at(check->evidence.findings, i);
		const char *table = get_string(finding, "table");
		const bool by_chance = get_bool(finding, "sparesMost") || failed_on_values(finding);

		json_object_object_del(finding, "sparesMost");
		if (!table || !get(check->fill.tables, table) ||
		    !(by_chance || get(finding, "count") ||
		      finding_is(finding, F_UNBATCHED_UPDATE) ||
		      finding_is(finding, F_SEQUENCE_BEHIND)))
			continue;
		put_bool(finding, "generatedRows", true);
		if (by_chance)
			put_string(finding, "severity", "warning");
		put_string(finding, "message",
			   task_printf(&check->c->task, "%s The table's rows were generated%s.",
				       get_string(finding, "message"),
				       by_chance ? ", and production's values may differ" : ""));
	}
}

/* Reports a drop from a table that had to be left empty, as its generated rows would have. */
static void add_loss(const struct production *p, const json_object *demands,
		     const json_object *dropped)
{
	struct task *t = &p->check->c->task;
	const char *table = get_string(dropped, "table"), *column = get_string(dropped, "column");

	if (!production_left_empty(p, table))
		return;
	json_object *finding = finding_add(
		p->check->evidence.findings, F_DATA_LOSS, table, get_int(dropped, "statementIndex"),
		column ? task_printf(t,
				     "Column %s of %s was dropped, with any values that it holds.",
				     column, table)
		       : task_printf(t, "%s was dropped, with any rows that it holds.", table));

	put_string(finding, "evidence", "inferred");
	put(finding, "count", NULL);
	if (column)
		put_string(finding, "column", column);
	if (get(demands, "file"))
		put_string(finding, "file", get_string(demands, "file"));
}

static const char *file_of(const json_object *entry)
{
	return get_string(entry, "file") ? get_string(entry, "file") : "";
}

/*
 * Judges the tables that had to be left empty. Their new constraints and their drops are findings,
 * so they remain a gap only where a file changed their rows.
 */
static void judge_left_empty(const struct production *p)
{
	struct migration_check *check = p->check;
	json_object *changed = task_object(&check->c->task), *gaps = task_array(&check->c->task);

	for (size_t i = 0; i < json_count(check->demands); i++) {
		const json_object *demands = json_at(check->demands, i);

		put(changed, file_of(demands), json_object_get(get(demands, "changed")));
		for (size_t k = 0; k < json_count(get(demands, "dropped")); k++)
			add_loss(p, demands, json_at(get(demands, "dropped"), k));
	}
	for (size_t i = 0; i < json_count(check->evidence.gaps); i++) {
		json_object *gap = json_at(check->evidence.gaps, i);
		const char *table = get_string(gap, "table");
		const bool was_left =
			text_equal(get_string(gap, "code"), gap_codes[GAP_EMPTY_TABLE]) &&
			production_left_empty(p, table);

		if (was_left)
			put_string(gap, "message",
				   task_printf(&check->c->task,
					       "%s was left empty, since a run failed on generated "
					       "rows. So data that it loses could not show.",
					       table));
		if (!was_left || get(get(changed, file_of(gap)), table))
			push(gaps, json_object_get(gap));
	}
	check->evidence.gaps = gaps;
}

bool migration_judge_by_production(struct migration_check *check)
{
	struct production p = { check };

	if (check->args.source && !(p.session = open_source(check)))
		return false;
	p.deadline_ms = now_ms() + 1000 * MIN(MAX_SOURCE_S, check->args.run.timeout_seconds);
	mark_generated(check);
	judge_left_empty(&p);
	production_find_unmet_writes(&p);
	const bool judged = production_read_sizes(&p) && production_find_offenders(&p);

	if (p.session)
		link_close(&p.session->link);
	return judged && production_weigh_findings(&p);
}
