#include "supervisor/front/tools/migration/fill.h"

#include <ctype.h>
#include <string.h>

#include "ipc/base/text.h"

enum {
	/* After so many failures, the next copy gets no generated rows at all. */
	MAX_FAILURES = 4
};

bool migration_fill(struct migration_check *check)
{
	struct task *t = &check->c->task;
	struct fill *fill = &check->fill;

	fill->tables = task_object(t);
	if (!fill->first)
		*fill = (struct fill){ fill->tables, fill->tables, task_array(t), task_array(t),
				       !check->args.fill };
	if (fill->off)
		return true;
	struct sql_session *session = sql_session_open(check->c, &check->args.run.selector);
	json_object *request = task_object(t), *except = put_array(request, "except");

	push_all(except, fill->except);
	push_all(except, check->args.bookkeeping.items);
	const json_object *report =
		session ? migration_ask(check, session, VERB_FILL_TABLES, request) : NULL;

	if (session)
		link_close(&session->link);
	if (!report)
		migration_explain_step(check, "filling", "the copy's empty tables");
	for (size_t i = 0; i < json_count(get(report, "tables")); i++) {
		const json_object *table = json_at(get(report, "tables"), i);

		if (get_string(table, "key") && get_string(table, "table"))
			put_string(fill->tables, get_string(table, "key"),
				   get_string(table, "table"));
	}
	return report != NULL;
}

/* Returns the finding of the run that failed, or NULL. */
static json_object *find_failure(const json_object *findings)
{
	for (size_t i = 0; i < json_count(findings); i++) {
		json_object *finding = json_at(findings, i);

		if ((finding_is(finding, F_MIGRATION_FAILED) ||
		     finding_is(finding, F_ROLLBACK_FAILED) ||
		     finding_is(finding, F_REAPPLY_FAILED)) &&
		    json_object_object_get_ex(finding, "sqlstate", NULL))
			return finding;
	}
	return NULL;
}

static bool is_in_name(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool has_word(const char *text, const char *word)
{
	for (const char *at = text; at && word && word[0] && (at = strcasestr(at, word)); at++)
		if ((at == text || !is_in_name(at[-1])) && !is_in_name(at[strlen(word)]))
			return true;
	return false;
}

bool failure_names(const json_object *failure, const char *name)
{
	return has_word(get_string(failure, "message"), name) ||
	       has_word(get_string(failure, "sql"), name);
}

/* Whether no rows could have made a difference: a hundred of them do not use up the time. */
static bool is_beyond_rows(const json_object *failure)
{
	static const char *const states[] = { "42601", "25001", "2BP01", "42P07",
					      "42701", "42710", "57014", NULL };

	return text_in(get_string(failure, "sqlstate"), states) ||
	       strstr(get_string(failure, "message"), " failed: it ran out of time after ");
}

/* Whether two runs failed at the same place. A command's statements have no number. */
static bool is_same_failure(json_object *a, json_object *b)
{
	return json_object_equal(get(a, "code"), get(b, "code")) &&
	       json_object_equal(get(a, "file"), get(b, "file")) &&
	       json_object_equal(get(a, "statementIndex"), get(b, "statementIndex")) &&
	       json_object_equal(get(a, "sql"), get(b, "sql"));
}

/* Leaves empty the filled tables that a failure names. Returns whether there are any. */
static bool except_named(struct fill *fill, const json_object *failure)
{
	const size_t before = json_count(fill->except);

	json_object_object_foreach(fill->tables, key, value) {
		const char *label = json_object_get_string(value), *dot = strchr(label, '.');

		(void)key;
		if (dot && failure_names(failure, dot + 1))
			push_string(fill->except, label);
	}
	return json_count(fill->except) > before;
}

bool migration_refill(struct migration_check *check)
{
	struct fill *fill = &check->fill;
	json_object *failure = find_failure(check->evidence.findings);
	const size_t count = json_count(fill->failures);
	const bool repeats = failure && count > 0 &&
			     is_same_failure(failure, json_at(fill->failures, count - 1));

	if (repeats)
		json_object_array_del_idx(fill->failures, count - 1, 1);
	if (!failure || json_object_object_length(fill->tables) == 0 || is_beyond_rows(failure))
		return false;
	push(fill->failures, json_object_get(failure));
	fill->off = repeats || count + 1 >= MAX_FAILURES || !except_named(fill, failure);
	return true;
}
