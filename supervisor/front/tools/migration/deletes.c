/* A DELETE that meets no generated row has not shown that it spares production's. */
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "supervisor/front/tools/migration/fill.h"
#include "supervisor/front/tools/migration/production.h"

/* Returns the table of a DELETE, if it has generated rows. Sets `rest` to what follows the verb. */
static const char *find_target(const struct migration_check *check, const json_object *statement,
			       const char **rest)
{
	const char *sql = get_string(statement, "sql");
	const json_object *locks = get(statement, "locks");
	struct splitter words = split_begin(sql ? sql : "", sql ? strlen(sql) : 0);
	struct word word;

	if (!split_next_word(&words, true, &word) || !text_equal(word.text, "delete"))
		return NULL;
	*rest = words.next;
	while (split_next_word(&words, true, &word) && !text_equal(word.text, "where") &&
	       !text_equal(word.text, "using"))
		for (size_t i = 0; i < json_count(locks); i++) {
			const char *table = get_string(json_at(locks, i), "table"),
				   *dot = table ? strrchr(table, '.') : NULL;

			if (dot && text_equal(dot + 1, word.text) && get(check->fill.tables, table))
				return table;
		}
	return NULL;
}

static bool has_lost_rows(const struct migration_check *check, const char *table)
{
	for (size_t i = 0; i < json_count(check->evidence.findings); i++) {
		const json_object *finding = json_at(check->evidence.findings, i);

		/* A partition and its table share a label. */
		if (finding_is(finding, F_DATA_LOSS) && !get(finding, "column") &&
		    text_equal(get_string(check->fill.tables, get_string(finding, "table")),
			       get_string(check->fill.tables, table)))
			return true;
	}
	return false;
}

void production_find_deletes(const struct production *p)
{
	const struct migration_check *check = p->check;
	const json_object *statements = get(check->evidence.up, "statements");
	struct task *t = &check->c->task;

	for (size_t i = 0; i < json_count(statements); i++) {
		const json_object *statement = json_at(statements, i);
		const char *rest = NULL, *table = find_target(check, statement, &rest);

		if (!table || has_lost_rows(check, table))
			continue;
		json_object *finding = finding_add(
			check->evidence.findings, F_DEPENDS_ON_DATA, table,
			get_int(statement, "index"),
			task_printf(
				t,
				"Deletes the rows of %s that match. No generated row did, which "
				"says nothing of production's.",
				table));

		put_bool(finding, "generatedRows", true);
		put_string(finding, "work", "delete");
		put_string(finding, "countSql",
			   get_bool(statement, "sqlTruncated") || name_occurs(rest, "using") ||
					   name_occurs(rest, "returning") || name_occurs(rest, "$1")
				   ? NULL
				   : task_printf(t, "SELECT count(*) %s",
						 rest + strspn(rest, WHITESPACE)));
		if (get(statement, "file"))
			put_string(finding, "file", get_string(statement, "file"));
	}
}
