/* depends_on_data: whether production's rows meet the conditions that the migration puts on them.
 */
#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "supervisor/front/tools/migration/fill.h"
#include "supervisor/front/tools/migration/production.h"

static const char *text_or_empty(const json_object *object, const char *key)
{
	return get_string(object, key) ? get_string(object, key) : "";
}

/* Lists the conditions of all files. What an earlier file has changed, production cannot show. */
static json_object *list_conditions(const struct migration_check *check)
{
	json_object *all = task_array(&check->c->task), *changed = task_object(&check->c->task);

	for (size_t i = 0; i < json_count(check->demands); i++) {
		const json_object *demands = json_at(check->demands, i);

		for (size_t k = 0; k < json_count(get(demands, "conditions")); k++) {
			json_object *condition = json_at(get(demands, "conditions"), k);

			if (!get_string(condition, "table"))
				continue;
			if (get(changed, get_string(condition, "table")) ||
			    get(changed, text_or_empty(get(condition, "request"), "parent")))
				put_bool(condition, "moot", true);
			put_string(condition, "file", get_string(demands, "file"));
			push(all, json_object_get(condition));
		}
		put_all(changed, get(demands, "changed"));
	}
	return all;
}

/* Rates how likely it is that a failure was on a condition. 0 means that it was not. */
static int rate_match(const json_object *failure, const json_object *condition)
{
	const int64_t statement = get_int(failure, "statementIndex");
	const char *sqlstate = get_string(failure, "sqlstate");
	const bool here = statement > 0 && statement == get_int(condition, "statementIndex");
	const bool named =
		name_occurs(get_string(failure, "message"), get_string(condition, "name"));

	if (!finding_is(failure, F_MIGRATION_FAILED) || get(condition, "failure") ||
	    get_bool(condition, "notValid") || get(condition, "sequence") ||
	    !json_object_equal(get(failure, "file"), get(condition, "file")) ||
	    (sqlstate && !text_starts(sqlstate, text_or_empty(condition, "sqlstate"))))
		return 0;
	return 2 * named + here;
}

/* Gives a failure to the condition that it was on. Returns false if there is none. */
static bool match_failure(json_object *failure, const json_object *conditions)
{
	json_object *best = NULL;
	int best_rating = 0;

	for (size_t i = 0; i < json_count(conditions); i++) {
		const int rating = rate_match(failure, json_at(conditions, i));

		if (rating > best_rating) {
			best = json_at(conditions, i);
			best_rating = rating;
		}
	}
	if (best)
		put(best, "failure", json_object_get(failure));
	return best != NULL;
}

static void put_if_known(json_object *finding, const json_object *from, const char *key)
{
	if (get(from, key))
		put(finding, key, json_object_get(get(from, key)));
}

static json_object *add_finding(const struct production *p, const json_object *condition,
				const char *severity, const char *message)
{
	const json_object *failure = get(condition, "failure");
	const int64_t failed_at = get_int(failure, "statementIndex");
	json_object *finding = finding_add(
		p->check->evidence.findings, F_DEPENDS_ON_DATA, get_string(condition, "table"),
		failed_at ? failed_at : get_int(condition, "statementIndex"), message);

	put_string(finding, "severity", severity);
	put_string(finding, "countSql", get_string(condition, "countSql"));
	put_if_known(finding, condition, "file");
	put_if_known(finding, failure, "sqlstate");
	return finding;
}

/* Reports what is known without a count from production, which is only about generated rows. */
static void report_uncounted(const struct production *p, const json_object *condition)
{
	const char *table = get_string(condition, "table");
	const char *lead = task_printf(&p->check->c->task, "Fails if a row of %s has %s", table,
				       text_or_empty(condition, "offence"));

	if (get(condition, "failure"))
		put_bool(add_finding(p, condition, "warning",
				     task_printf(&p->check->c->task, "%s, as generated rows did.",
						 lead)),
			 "generatedRows", true);
	else if (get_bool(condition, "moot"))
		return;
	else if (production_left_empty(p, table))
		add_finding(
			p, condition, "warning",
			task_printf(&p->check->c->task, "%s. It was tried with no rows.", lead));
	else if (get(p->check->fill.tables, table) && get(condition, "request"))
		put_bool(add_finding(p, condition, "note",
				     task_printf(&p->check->c->task,
						 "%s. Generated rows passed, which says nothing of "
						 "production's.",
						 lead)),
			 "generatedRows", true);
}

static const char *phrase_offenders(struct task *t, const json_object *condition, int64_t count)
{
	return task_printf(
		t, "%s of %s %s %s",
		count == 0 ? "at least one row"
			   : task_printf(t, "%" PRId64 " row%s", count, count == 1 ? "" : "s"),
		get_string(condition, "table"), count > 1 ? "have" : "has",
		text_or_empty(condition, "offence"));
}

/* Reports the offending rows that production has. `count` is 0 if it is only known that some do. */
static void report_offenders(const struct production *p, const json_object *condition,
			     int64_t count)
{
	struct task *t = &p->check->c->task;
	const char *rows = phrase_offenders(t, condition, count);
	json_object *finding;

	if (!get_bool(condition, "moot"))
		finding =
			add_finding(p, condition, "error", task_printf(t, "Would fail: %s.", rows));
	else if (get(condition, "failure"))
		finding = add_finding(p, condition, "warning",
				      task_printf(t,
						  "May fail: %s. The migration changes rows first, "
						  "but that did not mend the generated ones.",
						  rows));
	else
		finding = add_finding(p, condition, "note",
				      task_printf(t,
						  "In production, %s. The migration changes rows "
						  "first, and fails unless that mends them.",
						  rows));
	put(finding, "count", count > 0 ? json_object_new_int64(count) : NULL);
}

static void add_gap(const struct production *p, const json_object *condition,
		    const json_object *answer)
{
	json_object *gaps = p->check->evidence.gaps;
	/* What production lacks has no rows, and what was never countable is no fault of the
	 * source. */
	const bool prevents_pass = answer && !get_bool(answer, "absent") &&
				   !get_bool(condition, "moot") && !get_bool(condition, "notValid");

	gap_add(gaps, GAP_NOT_COUNTED, get_string(condition, "table"), prevents_pass,
		task_printf(&p->check->c->task,
			    "The rows of %s that have %s were not counted%s: %s.",
			    get_string(condition, "table"), text_or_empty(condition, "offence"),
			    answer ? " in the source" : "",
			    text_or_empty(answer ? answer : condition, "reason")));
	put_if_known(json_at(gaps, json_count(gaps) - 1), condition, "file");
}

static bool names_constraint(const json_object *finding, const char *name)
{
	AUTO_FREE char *bare = xasprintf("constraint %s.", name);
	AUTO_FREE char *quoted = xasprintf("constraint \"%s\".", name);
	const char *message = text_or_empty(finding, "message");

	return strstr(message, bare) || strstr(message, quoted);
}

/* Returns the place of the breaks_running_code that the copy's offending rows gave, or SIZE_MAX. */
static size_t find_breakage(const json_object *findings, const json_object *condition)
{
	for (size_t i = 0; i < json_count(findings); i++) {
		const json_object *finding = json_at(findings, i);

		if (finding_is(finding, F_BREAKS_RUNNING_CODE) && get(finding, "countSql") &&
		    json_object_equal(get(finding, "table"), get(condition, "table")) &&
		    json_object_equal(get(finding, "file"), get(condition, "file")) &&
		    (get(finding, "column")
			     ? json_object_equal(get(finding, "column"), get(condition, "name"))
			     : names_constraint(finding, text_or_empty(condition, "name"))))
			return i;
	}
	return SIZE_MAX;
}

/*
 * Offending rows can also break the application and not the migration: a NOT VALID check refuses
 * their next UPDATE, and NULLs show that it writes them. Production's count replaces the copy's.
 */
static void judge_breakage(const struct production *p, const json_object *condition,
			   const json_object *answer)
{
	json_object *findings = p->check->evidence.findings;
	const size_t place = find_breakage(findings, condition);
	json_object *finding = place == SIZE_MAX ? NULL : json_at(findings, place);
	const int64_t count = get_int(answer, "count");
	const bool is_guess = get_bool(finding, "generatedRows");

	if (count > 0 && get_bool(condition, "notValid") && !get_bool(condition, "moot")) {
		const char *message =
			task_printf(&p->check->c->task,
				    "In production, %s. It is NOT VALID, but any UPDATE of such a "
				    "row will fail.",
				    phrase_offenders(&p->check->c->task, condition, count));

		finding = finding ? finding : add_finding(p, condition, "warning", message);
		put_string(finding, "code", finding_codes[F_BREAKS_RUNNING_CODE]);
		put_string(finding, "message", message);
	}
	if (finding && count > 0 &&
	    !(get_bool(condition, "notValid") && get_bool(condition, "moot"))) {
		put_int(finding, "count", count);
		if (is_guess && !get_bool(condition, "notValid"))
			put_string(finding, "message",
				   task_printf(
					   &p->check->c->task, "%s In production, %s.",
					   get_string(finding, "message"),
					   phrase_offenders(&p->check->c->task, condition, count)));
		json_object_object_del(finding, "generatedRows");
	} else if (is_guess && get(answer, "count") && count == 0) {
		json_object_array_del_idx(findings, place, 1);
	} else if (is_guess) {
		put_string(finding, "code", finding_codes[F_DEPENDS_ON_DATA]);
	}
}

static void judge_sequence(const struct production *p, const json_object *condition,
			   const json_object *answer)
{
	struct task *t = &p->check->c->task;

	if (p->session && !get(answer, "count"))
		add_gap(p, condition, answer);
	if (get_int(answer, "count") == 0 || get_bool(condition, "moot"))
		return;
	json_object *finding = add_finding(
		p, condition, "error",
		task_printf(t,
			    "In production, %s. An INSERT that gets one will fail, or repeat it.",
			    phrase_offenders(t, condition, get_int(answer, "count"))));

	put_string(finding, "code", finding_codes[F_SEQUENCE_BEHIND]);
	put_int(finding, "count", get_int(answer, "count"));
	put_string(finding, "column", get_string(condition, "name"));
	put_string(finding, "object", get_string(condition, "sequence"));
	put_if_known(finding, condition, "saferWay");
}

static bool judge_condition(struct production *p, const json_object *condition)
{
	json_object *request = get_typed(condition, "request", json_type_object);
	const bool failed = get(condition, "failure") != NULL;
	const json_object *answer = NULL;

	if (get_bool(condition, "ifFailed") && !failed)
		return true;
	if (p->session && request && !(answer = production_ask(p, VERB_COUNT_OFFENDERS, request)))
		return false;
	if (get(condition, "sequence")) {
		judge_sequence(p, condition, answer);
		return true;
	}
	judge_breakage(p, condition, answer);
	if (get_bool(condition, "notValid")) {
		if (p->session && !get(answer, "count"))
			add_gap(p, condition, answer);
	} else if (get_int(answer, "count") > 0 || get_bool(answer, "some")) {
		report_offenders(p, condition, get_int(answer, "count"));
	} else if (get(answer, "count")) {
		/* The migration's own changes may have made the rows that offended. */
		if (failed && get_bool(condition, "moot"))
			report_uncounted(p, condition);
	} else if (get_bool(condition, "moot") ||
		   !production_is_empty(p, get_string(condition, "table"))) {
		report_uncounted(p, condition);
		if (p->session)
			add_gap(p, condition, answer);
	}
	return true;
}

/* Reports a failure on no new constraint, as in a backfill or an INSERT of a key that is taken. */
static void report_failure(const struct production *p, const json_object *failure)
{
	const char *table = NULL;
	bool cleared = true;

	json_object_object_foreach(p->check->fill.ever, key, label) {
		if (!production_left_empty(p, key))
			continue;
		cleared &= production_is_empty(p, key);
		if (!table && failure_names_table(failure, json_object_get_string(label)))
			table = key;
	}
	if (cleared)
		return;
	json_object *finding = finding_add(
		p->check->evidence.findings, F_DEPENDS_ON_DATA, table,
		get_int(failure, "statementIndex"),
		task_printf(&p->check->c->task, "With generated rows, and not without them: %s",
			    get_string(failure, "message")));

	put(finding, "countSql", NULL);
	put_bool(finding, "generatedRows", true);
	put_if_known(finding, failure, "file");
	put_if_known(finding, failure, "sql");
	put_if_known(finding, failure, "sqlstate");
}

bool production_find_offenders(struct production *p)
{
	const json_object *conditions = list_conditions(p->check),
			  *failures = p->check->fill.failures;

	for (size_t i = 0; i < json_count(failures); i++)
		if (!match_failure(json_at(failures, i), conditions))
			report_failure(p, json_at(failures, i));
	for (size_t i = 0; i < json_count(conditions); i++)
		if (!judge_condition(p, json_at(conditions, i)))
			return false;
	return true;
}
