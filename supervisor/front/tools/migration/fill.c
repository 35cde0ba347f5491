#include "supervisor/front/tools/migration/fill.h"

#include <ctype.h>
#include <string.h>

#include "ipc/base/text.h"

#define MAX_SEARCHED_BYTES MIB(1)

enum {
	/* After so many failures, the next copy gets no generated rows at all. */
	MAX_FAILURES = 4
};

/* Returns all of the migration's SQL; or NULL if some of it is a command's, or it is very long. */
static const char *whole_text(const struct migration_check *check)
{
	const struct migration_args *args = &check->args;
	AUTO_BUF struct buf text = { 0 };

	if (args->down_command.items || !(args->sql || (check->branch.files && check->new_files)))
		return NULL;
	buf_printf(&text, "%s\n%s", args->sql ? args->sql : "",
		   args->down_sql ? args->down_sql : "");
	if (check->new_files) {
		json_object_object_foreach(check->new_files, name, file) {
			if (name && file)
				buf_join(&text, "\n", json_object_get_string(file));
		}
	}
	return text.len <= MAX_SEARCHED_BYTES ? task_strdup(&check->c->task, text.data) : NULL;
}

/* Notes the tables that got rows, and their partitions, each with its table's schema.name. */
static void note_filled(struct fill *fill, const json_object *report)
{
	for (size_t i = 0; i < json_count(get(report, "tables")); i++) {
		const json_object *table = json_at(get(report, "tables"), i);

		if (get_string(table, "key") && get_string(table, "table"))
			put_string(fill->tables, get_string(table, "key"),
				   get_string(table, "table"));
	}
	for (size_t i = 0; i < json_count(get(report, "partitions")); i++) {
		const json_object *partition = json_at(get(report, "partitions"), i);
		const char *key = get_string(partition, "key"),
			   *root = get_string(partition, "root");

		if (key && root && get(fill->tables, root))
			put_string(fill->tables, key, get_string(fill->tables, root));
	}
	put_all(fill->ever, fill->tables);
}

bool migration_fill(struct migration_check *check)
{
	struct task *t = &check->c->task;
	struct fill *fill = &check->fill;

	check->demands = task_array(t);
	fill->tables = task_object(t);
	fill->report = NULL;
	if (!fill->ever)
		*fill = (struct fill){ fill->tables, task_object(t), task_array(t), task_array(t),
				       .off = !check->args.fill };
	if (fill->off)
		return true;
	struct sql_session *session = sql_session_open(check->c, &check->args.run.selector);
	json_object *request = task_object(t), *except = put_array(request, "except");
	const char *sql = whole_text(check);

	put_string(request, "sql", fill->all ? NULL : sql ? sql : fill->used ? fill->used : ";");
	put_bool(request, "costsRun", !sql);
	push_all(except, fill->except);
	push_all(except, check->args.bookkeeping.items);
	const json_object *report =
		session ? migration_ask(check, session, VERB_FILL_TABLES, request) : NULL;

	if (session)
		link_close(&session->link);
	if (!report)
		migration_explain_step(check, "filling", "the copy's empty tables");
	note_filled(fill, report);
	fill->report = report;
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

bool name_occurs(const char *text, const char *word)
{
	for (const char *at = text; at && word && word[0] && (at = strcasestr(at, word)); at++)
		if ((at == text || !is_in_name(at[-1])) && !is_in_name(at[strlen(word)]))
			return true;
	return false;
}

bool failure_names_table(const json_object *failure, const char *table)
{
	const char *dot = strchr(table, '.'), *name = dot ? dot + 1 : table;

	return name_occurs(get_string(failure, "message"), name) ||
	       name_occurs(get_string(failure, "sql"), name);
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
		const char *label = json_object_get_string(value);

		(void)key;
		if (failure_names_table(failure, label))
			push_string(fill->except, label);
	}
	return json_count(fill->except) > before;
}

/* Whether the migration used the rows of a table that was not filled since it did not name it. */
static bool reached_further(const struct migration_check *check)
{
	const json_object *unfilled = get(check->fill.report, "unfilled");
	json_object *tried = task_object(&check->c->task);

	put_all(tried, check->fill.ever);
	for (size_t i = 0; i < json_count(unfilled); i++)
		if (get_string(json_at(unfilled, i), "table"))
			put_bool(tried, get_string(json_at(unfilled, i), "table"), true);
	for (size_t i = 0; i < json_count(check->evidence.gaps); i++) {
		const json_object *gap = json_at(check->evidence.gaps, i);

		if (text_equal(get_string(gap, "code"), gap_codes[GAP_EMPTY_TABLE]) &&
		    get_bool(gap, "preventsPass") && get_string(gap, "table") &&
		    !get(tried, get_string(gap, "table")))
			return true;
	}
	return false;
}

/* Returns the names of the empty tables that a run touched, or NULL if there are none. */
static const char *list_used(const struct migration_check *check)
{
	AUTO_BUF struct buf names = { 0 };

	for (size_t i = 0; i < json_count(check->evidence.gaps); i++) {
		const json_object *gap = json_at(check->evidence.gaps, i);

		if (text_equal(get_string(gap, "code"), gap_codes[GAP_EMPTY_TABLE]) &&
		    get_string(gap, "table"))
			buf_join(&names, " ", get_string(gap, "table"));
	}
	return names.len > 0 ? task_strdup(&check->c->task, names.data) : NULL;
}

bool migration_refill(struct migration_check *check)
{
	struct fill *fill = &check->fill;
	json_object *failure = find_failure(check->evidence.findings);
	const size_t count = json_count(fill->failures);
	const bool repeats = failure && count > 0 &&
			     is_same_failure(failure, json_at(fill->failures, count - 1));

	/* A command's first run shows which tables it needs, as its SQL would have. */
	if (get_bool(fill->report, "partial") && !fill->used && !whole_text(check) &&
	    (fill->used = list_used(check)))
		return true;
	if (!failure && get_bool(fill->report, "partial") && reached_further(check))
		return fill->all = true;
	if (repeats)
		json_object_array_del_idx(fill->failures, count - 1, 1);
	if (!failure || json_object_object_length(fill->tables) == 0 || is_beyond_rows(failure))
		return false;
	push(fill->failures, json_object_get(failure));
	fill->off = repeats || count + 1 >= MAX_FAILURES || !except_named(fill, failure);
	return true;
}
