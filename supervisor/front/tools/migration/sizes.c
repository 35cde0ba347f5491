/* Weighs findings by the sizes of production's tables. */
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "supervisor/front/tools/migration/estimate.h"
#include "supervisor/front/tools/migration/fill.h"
#include "supervisor/front/tools/migration/production.h"

/* A table is small below both of these. The bytes include its indexes. */
#define SMALL_ROWS 10000
#define SMALL_BYTES MIB(10)

static const char *const kinds_of_work[] = { "rewrote", "scanned", "indexed" };

/* Returns the kind of work whose length a finding is about, or NULL if it is about none. */
static const char *work_of(const json_object *finding)
{
	const char *usual = finding_is(finding, F_TABLE_REWRITE)	  ? "rewrite"
			    : finding_is(finding, F_BLOCKING_INDEX_BUILD) ? "index"
			    : finding_is(finding, F_BLOCKING_SCAN)	  ? "scan"
			    : finding_is(finding, F_UNBATCHED_UPDATE)	  ? "update"
									  : NULL;

	return usual && get_string(finding, "work") ? get_string(finding, "work") : usual;
}

/* Returns the table that a finding's work is on. That may be another than the one it locks. */
static const char *work_table(const json_object *finding)
{
	return get_string(finding, get(finding, "workTable") ? "workTable" : "table");
}

static const json_object *statement_of(const struct production *p, const json_object *finding)
{
	const json_object *statements = get(p->check->evidence.up, "statements");

	for (size_t i = 0; i < json_count(statements); i++) {
		const json_object *statement = json_at(statements, i);

		if (get_int(statement, "index") == get_int(finding, "statementIndex") &&
		    json_object_equal(get(statement, "file"), get(finding, "file")))
			return statement;
	}
	return NULL;
}

static void add_key(json_object *set, const char *table)
{
	if (table)
		put_bool(set, table, true);
}

/* Returns as keys all tables that a finding's statement worked on, since its lock waits for all. */
static json_object *tables_worked_on(const struct production *p, const json_object *finding)
{
	const json_object *statement = statement_of(p, finding);
	json_object *set = task_object(&p->check->c->task);

	add_key(set, work_table(finding));
	for (size_t k = 0; k < COUNT_OF(kinds_of_work); k++)
		for (size_t i = 0; i < json_count(get(statement, kinds_of_work[k])); i++)
			add_key(set, json_string_at(get(statement, kinds_of_work[k]), i));
	return set;
}

static json_object *tables_of_interest(const struct production *p)
{
	const struct migration_check *check = p->check;
	json_object *set = task_object(&check->c->task);

	for (size_t i = 0; i < json_count(check->evidence.findings); i++) {
		const json_object *finding = json_at(check->evidence.findings, i);

		add_key(set, get_string(finding, "table"));
		if (work_of(finding))
			put_all(set, tables_worked_on(p, finding));
	}
	for (size_t i = 0; i < json_count(check->demands); i++) {
		const json_object *conditions = get(json_at(check->demands, i), "conditions");

		for (size_t k = 0; k < json_count(conditions); k++)
			add_key(set, get_string(json_at(conditions, k), "table"));
	}
	json_object_object_foreach(check->fill.ever, key, label) {
		if (label && production_left_empty(p, key))
			add_key(set, key);
	}
	return set;
}

bool production_read_sizes(struct production *p)
{
	if (!p->session)
		return true;
	struct task *t = &p->check->c->task;
	json_object *request = task_object(t), *tables = put_array(request, "tables");
	const json_object *wanted = tables_of_interest(p);

	json_object_object_foreach(wanted, key, value) {
		(void)value;
		push_string(tables, key);
	}
	if (json_count(tables) == 0)
		return true;
	const json_object *answer = production_ask(p, VERB_READ_SIZES, request);

	p->sizes = get(answer, "tables");
	if (get_string(answer, "reason"))
		gap_add(p->check->evidence.gaps, GAP_NOT_COUNTED, NULL, false,
			task_printf(t, "The sizes of the source's tables were not read: %s.",
				    get_string(answer, "reason")));
	return answer != NULL;
}

/* What was measured comes before what project.json says. */
static bool is_small(const struct production *p, const char *table)
{
	const json_object *size = get(p->sizes, table),
			  *listed = p->check->project.checks.small_tables.items;
	const char *dot = strchr(table, '.');

	if (size)
		return get_int(size, "rows") < SMALL_ROWS &&
		       get_int(size, "bytes") < (int64_t)SMALL_BYTES;
	return json_has_string(listed, table) || (dot && json_has_string(listed, dot + 1));
}

static void lower_if_small(const struct production *p, json_object *finding)
{
	const json_object *tables = tables_worked_on(p, finding);
	const char *table = work_table(finding);

	if (get_bool(statement_of(p, finding), "tablesTruncated"))
		return;
	json_object_object_foreach(tables, key, value) {
		if (value && !is_small(p, key))
			return;
	}
	put_string(finding, "severity", "note");
	put_string(finding, "message",
		   task_printf(&p->check->c->task, "%s That is brief, as %s is %s.",
			       get_string(finding, "message"), table,
			       get(p->sizes, table) ? "small in production" : "in smallTables"));
}

/* Rows that were made up for a table cannot be lost from it, if production has none. */
static void lower_if_empty(const struct production *p, json_object *finding, const char *table)
{
	const bool is_unmet_write = finding_is(finding, F_DEPENDS_ON_DATA) && get(finding, "work");

	if (!(finding_is(finding, F_DATA_LOSS) || finding_is(finding, F_ROLLBACK_DATA_LOSS) ||
	      finding_is(finding, F_SEQUENCE_BEHIND) || is_unmet_write) ||
	    !get(p->check->fill.ever, table) || !production_is_empty(p, table))
		return;
	put_string(finding, "severity", "note");
	put_string(finding, "message",
		   task_printf(&p->check->c->task, "%s In production the table is empty.",
			       get_string(finding, "message")));
}

/* Times each kind of work on the copy. Returns NULL if that fails, which is only a warning. */
static const json_object *measure_rates(struct migration_check *check)
{
	struct task *t = &check->c->task;
	struct sql_session *session = sql_session_open(check->c, &check->args.run.selector);
	const json_object *rates =
		session ? migration_ask(check, session, VERB_MEASURE_RATES, task_object(t)) : NULL;

	if (session)
		link_close(&session->link);
	if (!rates && t->error.code != E_CANCELLED) {
		task_warn(t, "No times were estimated: %s", t->error.message);
		task_clear_error(t);
	}
	return rates;
}

/* Returns the work to estimate. Production's rows may meet a WHERE that the copy's did not. */
static const char *work_to_time(const struct production *p, const json_object *finding, bool joins)
{
	const json_object *statement = statement_of(p, finding);
	const char *sql = get_string(statement, "sql"), *work = work_of(finding);
	struct splitter words = split_begin(sql ? sql : "", sql ? strlen(sql) : 0);
	struct word verb = { .text = "" };
	const bool updates =
		split_next_word(&words, true, &verb) && text_equal(verb.text, "update");

	if (updates && text_equal(work, "update") && !get_bool(statement, "sqlTruncated") &&
	    !name_occurs(sql, "where"))
		return "backfill";
	if (!text_equal(work, "scan"))
		return work;
	/* A scan of several tables, as for a foreign key, also has to match their rows. */
	return joins ? "join" : updates || text_equal(verb.text, "delete") ? "update" : "scan";
}

static void put_estimate(const struct production *p, const json_object *rates, json_object *finding)
{
	const json_object *others = tables_worked_on(p, finding);
	struct seconds range =
		estimate_seconds(rates, get(p->sizes, work_table(finding)),
				 work_to_time(p, finding, json_object_object_length(others) > 1));

	json_object_object_foreach(others, key, value) {
		if (value && get(p->sizes, key) && !text_equal(key, work_table(finding)))
			range.max += estimate_seconds(rates, get(p->sizes, key), "join").max;
	}
	put(finding, "estimatedSeconds", estimate_to_json(range));
}

bool production_weigh_findings(const struct production *p)
{
	const json_object *findings = p->check->evidence.findings, *rates = NULL;
	bool measured = false;

	for (size_t i = 0; i < json_count(findings); i++) {
		json_object *finding = json_at(findings, i);
		const char *table = work_table(finding);
		const json_object *size = table ? get(p->sizes, table) : NULL;

		if (size) {
			put_int(finding, "tableRows", get_int(size, "rows"));
			put_int(finding, "tableBytes", get_int(size, "bytes"));
			lower_if_empty(p, finding, table);
		}
		if (!table || !work_of(finding))
			continue;
		lower_if_small(p, finding);
		if (size && !measured) {
			rates = measure_rates(p->check);
			measured = true;
		}
		if (size && rates)
			put_estimate(p, rates, finding);
	}
	return p->check->c->task.error.code == E_NONE;
}
