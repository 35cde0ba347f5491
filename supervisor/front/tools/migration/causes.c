#include "supervisor/front/tools/migration/causes.h"

#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"

enum {
	MAX_RELATED = 200,
	MAX_NAMED = 5,
};

/* What the findings of one cause share. */
static const char *const shared_keys[] = { "code",	     "severity",   "file",
					   "statementIndex", "line",	   "saferWay",
					   "reason",	     "acceptedBy", NULL };

static const char *place_of(struct task *t, int64_t index, const char *file)
{
	return task_printf(t, "%" PRId64 " %s", index, file ? file : "");
}

/* A command's statements have no file, even where its findings do. */
static const char *text_of(struct task *t, const json_object *texts, const json_object *finding)
{
	const int64_t index = get_int(finding, "statementIndex");
	const char *sql = get_string(texts, place_of(t, index, get_string(finding, "file")));

	sql = sql ? sql : get_string(texts, place_of(t, index, NULL));
	return sql ? sql : "";
}

/* Returns what a finding's cause is known by, or NULL if it has no statement or no table. */
static const char *cause_of(struct task *t, const json_object *finding)
{
	AUTO_JSON json_object *values = json_new_array();

	if (get_int(finding, "statementIndex") == 0 || !get_string(finding, "table"))
		return NULL;
	for (const char *const *key = shared_keys; *key; key++)
		push(values, json_object_get(get(finding, *key)));
	return task_strdup(t, json_text(values));
}

/* Returns the table that sets a finding apart from others of its cause. */
static const char *table_of(const json_object *finding)
{
	return get_string(finding, get_string(finding, "workTable") ? "workTable" : "table");
}

/* Returns the finding whose table the statement names first, or else the first. */
static json_object *find_head(const json_object *group, const char *sql)
{
	struct splitter words = split_begin(sql, strlen(sql));

	for (struct word word; split_next_word(&words, true, &word);)
		for (size_t i = 0; i < json_count(group); i++) {
			const char *dot = strrchr(table_of(json_at(group, i)), '.');

			if (dot && text_equal(dot + 1, word.text))
				return json_at(group, i);
		}
	return json_at(group, 0);
}

/* Returns a copy of `head` with the rest of its group, or NULL if all are about one table. */
static json_object *fold(struct task *t, const json_object *group, const json_object *head)
{
	json_object *merged = task_object(t), *tables = task_object(t);
	AUTO_BUF struct buf names = { 0 };
	size_t others = 0;

	put_all(merged, head);
	put_bool(tables, table_of(head), true);
	json_object *related = put_array(merged, "related");

	for (size_t i = 0; i < json_count(group); i++) {
		const json_object *finding = json_at(group, i);

		if (!get(tables, table_of(finding)) && others++ < MAX_NAMED)
			buf_join(&names, ", ", table_of(finding));
		put_bool(tables, table_of(finding), true);
		if (finding == head || json_count(related) == MAX_RELATED)
			continue;
		json_object *entry = push_object(related);

		put_all(entry, finding);
		for (const char *const *key = shared_keys; *key; key++)
			json_object_object_del(entry, *key);
	}
	if (others == 0)
		return NULL;
	if (others > MAX_NAMED)
		buf_printf(&names, " and %zu more", others - MAX_NAMED);
	put_int(merged, "relatedCount", (int64_t)json_count(group) - 1);
	put_string(merged, "message",
		   task_printf(t, "%s The statement also affects %s in this way.",
			       get_string(head, "message"), names.data));
	return merged;
}

json_object *migration_merge_findings(struct task *t, const json_object *findings,
				      const json_object *statements)
{
	json_object *merged = task_array(t), *groups = task_array(t);
	json_object *by_cause = task_object(t), *texts = task_object(t);

	for (size_t i = 0; i < json_count(statements); i++)
		put_string(texts,
			   place_of(t, get_int(json_at(statements, i), "index"),
				    get_string(json_at(statements, i), "file")),
			   get_string(json_at(statements, i), "sql"));
	for (size_t i = 0; i < json_count(findings); i++) {
		const char *cause = cause_of(t, json_at(findings, i));
		json_object *group = cause ? get(by_cause, cause) : NULL;

		if (!group)
			push(groups, group = json_new_array());
		if (cause && json_count(group) == 0)
			put(by_cause, cause, json_object_get(group));
		push(group, json_object_get(json_at(findings, i)));
	}
	for (size_t i = 0; i < json_count(groups); i++) {
		const json_object *group = json_at(groups, i);
		json_object *one =
			json_count(group) > 1
				? fold(t, group,
				       find_head(group, text_of(t, texts, json_at(group, 0))))
				: NULL;

		if (one)
			push(merged, json_object_get(one));
		else
			push_all(merged, group);
	}
	return merged;
}
