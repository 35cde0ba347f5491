#include "workers/dump/subset/subset.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/wire/frame.h"
#include "workers/dump/subset/choice.h"
#include "workers/dump/subset/queries.h"

#define SMALL_TABLE_BYTES MIB(64)

enum {
	SMALL_TABLE_ROWS = 10000
};

struct subset {
	struct chooser chooser;
	struct choice *choices;
	size_t choice_count;
	struct walk *walk;
	const char **reasons; /* for each table that is a root, why it has the rows that it has */
};

/*
 * Checks the role as run_sql would, and tells the admin worker which backend to end if it has to
 * stop us. Without a condition no caller's SQL runs, so any role will do.
 */
static bool enter_source(struct task *t, const struct job *job, bool has_where,
			 struct chooser *chooser)
{
	const struct dump_args *args = job->args;
	PGconn *conn = chooser->rows->conn;
	const PGresult *login =
		guard_pin(t, conn)
			? guard_enter(t, conn, args->source ? args->source : "sourceDatabaseUrl",
				      args->allow_superuser || !has_where, &chooser->guard)
			: NULL;
	AUTO_FRAME struct frame frame = { .verb = VERB_PROGRESS, .body = json_new_object() };

	if (!login || !guard_unpin(t, conn))
		return false;
	put_string(frame.body, "mark", pg_text(login, 0, "mark"));
	return frame_send(job->admin, &frame) ||
	       fail(t, E_WORKER_FAILED, "the admin worker has gone");
}

struct subset *subset_plan(struct task *t, const struct job *job, const struct rows *rows)
{
	const struct dump_args *args = job->args;
	const struct subset_choice *inputs = subset_decode(t, args->subset.object);
	struct subset *s = task_alloc(t, 1, sizeof(*s));
	bool has_where = false;

	if (!inputs)
		return NULL;
	for (; inputs[s->choice_count].table; s->choice_count++)
		has_where |= inputs[s->choice_count].where != NULL;
	s->chooser = (struct chooser){
		rows, .search_path = args->search_path ? args->search_path : rows->search_path,
		.deadline_ms = now_ms() + args->time_left_ms, .masked = args->mask.object != NULL
	};
	s->choices = task_alloc(t, s->choice_count, sizeof(*s->choices));
	s->reasons = task_alloc(t, rows->table_count + 1, sizeof(*s->reasons));
	if (!enter_source(t, job, has_where, &s->chooser) ||
	    !(s->chooser.families = family_read_all(t, rows)))
		return NULL;
	for (size_t i = 0; i < s->choice_count; i++)
		if (!choice_plan(t, &s->chooser, &inputs[i], &s->choices[i]))
			return NULL;
	return (s->walk = walk_new(t, rows, s->chooser.families, job->admin)) ? s : NULL;
}

/* Gives a reason to each table that is named, or linked to one that is, or excluded. */
static void find_linked(struct task *t, const struct subset *s)
{
	const struct rows *rows = s->chooser.rows;
	bool *linked = task_alloc(t, rows->table_count, sizeof(*linked));

	for (size_t c = 0; c < s->choice_count; c++) {
		for (size_t i = 0; i < s->choices[c].family->count; i++) {
			const struct rows_table *member = s->choices[c].family->members[i];

			s->reasons[member->root - rows->tables] = "named";
			linked[walk_group(s->walk, member) - s->walk->tables] = true;
		}
	}
	for (size_t i = 0; i < rows->table_count; i++) {
		if (rows->tables[i].excluded)
			s->reasons[i] = "excluded";
		else if (!s->reasons[i] &&
			 linked[walk_group(s->walk, &rows->tables[i]) - s->walk->tables])
			s->reasons[i] = "linked";
	}
}

/* Adds all rows of a table, with its partitions, if it is small. Returns its reason, or NULL. */
static const char *add_if_small(struct task *t, struct walk *w, const struct rows_table *table)
{
	const struct family family = family_without_heirs(t, &w->families[table - w->rows->tables]);
	const char *from = task_printf(t, "FROM %s AS unlinked", family.from);
	AUTO_BUF struct buf oids = { 0 };

	for (size_t i = 0; i < family.count; i++)
		buf_join(&oids, ",", task_decimal(t, family.members[i]->oid));
	const PGresult *row = pg_query(t, w->rows->conn, sql_subset_is_compact,
				       PG_PARAMS(task_printf(t, "{%s}", buf_str(&oids)),
						 task_decimal(t, SMALL_TABLE_BYTES)));

	if (!row || !pg_bool(row, 0, "is_compact"))
		return row ? "large" : NULL;
	row = pg_query(t, w->rows->conn,
		       task_printf(t, "SELECT %s OFFSET %d LIMIT 1", from, SMALL_TABLE_ROWS),
		       PG_NO_PARAMS);
	if (!row || PQntuples(row) > 0)
		return row ? "large" : NULL;
	return walk_add(t, w, task_printf(t, "SELECT tableoid, ctid %s", from), PG_NO_PARAMS)
		       ? "small"
		       : NULL;
}

static bool add_small_tables(struct task *t, const struct subset *s)
{
	const struct rows *rows = s->chooser.rows;

	for (size_t i = 0; i < rows->table_count; i++) {
		const struct rows_table *table = &rows->tables[i];

		if (table->root == table && !s->reasons[i] &&
		    (!(s->reasons[i] = add_if_small(t, s->walk, table)) ||
		     !walk_unlock(t, s->walk)))
			return false;
	}
	return true;
}

bool subset_choose(struct task *t, struct subset *s)
{
	const struct rows *rows = s->chooser.rows;

	if (!pg_command(t, rows->conn, "%s", sql_subset_settings))
		return false;
	for (size_t i = 0; i < s->choice_count; i++)
		if (!choice_run(t, &s->chooser, &s->choices[i], s->walk))
			return false;
	find_linked(t, s);
	/* A row that comes only as a parent brings no children, or a subset would soon be all. */
	if (!walk_to_children(t, s->walk) || !add_small_tables(t, s) ||
	    !walk_to_parents(t, s->walk))
		return false;
	for (size_t i = 0; i < rows->table_count; i++) {
		struct tid_set *chosen = &s->walk->tables[i].chosen;

		tid_set_sort(chosen);
		rows->tables[i].filtered = true;
		rows->tables[i].tids = chosen->tids;
		rows->tables[i].tid_count = chosen->count;
	}
	return true;
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(get_string(*(json_object *const *)a, "table"),
		      get_string(*(json_object *const *)b, "table"));
}

void subset_report(struct task *t, const struct subset *s)
{
	const struct rows *rows = s->chooser.rows;
	int64_t *counts = task_alloc(t, rows->table_count, sizeof(*counts));
	json_object *list = put_array(t->result, "tables");

	for (size_t i = 0; i < rows->table_count; i++)
		counts[rows->tables[i].root - rows->tables] += rows->tables[i].copied;
	for (size_t i = 0; i < rows->table_count; i++) {
		if (rows->tables[i].root != &rows->tables[i])
			continue;
		json_object *entry = push_object(list);

		put_string(entry, "table", rows->tables[i].quoted);
		put_int(entry, "rows", counts[i]);
		put_string(entry, "reason", s->reasons[i]);
	}
	json_object_array_sort(list, compare_entries);
}
