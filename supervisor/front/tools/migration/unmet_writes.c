/* A DELETE or an UPDATE that meets no generated row has not shown what it does to production's. */
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "supervisor/front/tools/migration/fill.h"
#include "supervisor/front/tools/migration/production.h"

/* Returns the table that the words after a statement's verb name, if it has generated rows. */
static const char *find_target(const struct migration_check *check, const json_object *statement,
			       struct splitter words)
{
	static const char *const ends[] = { "where", "using", "set", NULL };
	const json_object *locks = get(statement, "locks");

	for (struct word word; split_next_word(&words, true, &word) && !text_in(word.text, ends);)
		for (size_t i = 0; i < json_count(locks); i++) {
			const char *table = get_string(json_at(locks, i), "table"),
				   *dot = table ? strrchr(table, '.') : NULL;

			if (dot && text_equal(dot + 1, word.text) && get(check->fill.tables, table))
				return table;
		}
	return NULL;
}

/* Whether the statement's file has deleted, or updated, any row of the table. */
static bool met_rows(const struct migration_check *check, const json_object *statement,
		     const char *verb, const char *table)
{
	for (size_t i = 0; i < json_count(check->demands); i++) {
		const json_object *demands = json_at(check->demands, i);

		if (json_object_equal(get(demands, "file"), get(statement, "file")) &&
		    get(get(demands, verb), table))
			return true;
	}
	return false;
}

static const char *count_of_delete(struct task *t, const json_object *statement, const char *rest)
{
	if (get_bool(statement, "sqlTruncated") || name_occurs(rest, "using") ||
	    name_occurs(rest, "returning") || name_occurs(rest, "$1"))
		return NULL;
	return task_printf(t, "SELECT count(*) %s", rest + strspn(rest, WHITESPACE));
}

/* That a file changed nothing has the same cause. */
static void drop_no_change(json_object *findings, const json_object *statement)
{
	for (size_t i = json_count(findings); i-- > 0;)
		if (finding_is(json_at(findings, i), F_NO_CHANGE) &&
		    json_object_equal(get(json_at(findings, i), "file"), get(statement, "file")))
			json_object_array_del_idx(findings, i, 1);
}

static void judge_statement(const struct migration_check *check, const json_object *statement,
			    const char *sql)
{
	struct task *t = &check->c->task;
	struct splitter words = split_begin(sql, strlen(sql));
	struct word verb;

	if (!split_next_word(&words, true, &verb))
		return;
	const bool deletes = text_equal(verb.text, "delete");
	/* An UPDATE that an index serves is taken to be about a few rows. */
	const bool updates =
		text_equal(verb.text, "update") && json_count(get(statement, "scanned")) > 0;
	const char *table = deletes || updates ? find_target(check, statement, words) : NULL;

	if (!table || met_rows(check, statement, verb.text, table))
		return;
	drop_no_change(check->evidence.findings, statement);
	json_object *finding = finding_add(
		check->evidence.findings, F_DEPENDS_ON_DATA, table, get_int(statement, "index"),
		task_printf(
			t,
			"%s the rows of %s that match. No generated row did, so it is not known "
			"what production would lose.",
			deletes ? "Deletes" : "Updates", table));

	put_bool(finding, "generatedRows", true);
	put_string(finding, "work", verb.text);
	put_string(finding, "countSql", deletes ? count_of_delete(t, statement, words.next) : NULL);
	if (get(statement, "file"))
		put_string(finding, "file", get_string(statement, "file"));
}

void production_find_unmet_writes(const struct production *p)
{
	const json_object *statements = get(p->check->evidence.up, "statements");

	for (size_t i = 0; i < json_count(statements); i++)
		if (get_string(json_at(statements, i), "sql"))
			judge_statement(p->check, json_at(statements, i),
					get_string(json_at(statements, i), "sql"));
}
