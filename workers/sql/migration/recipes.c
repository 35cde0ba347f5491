/* saferWay: SQL that has the same effect, without long work under a lock that blocks writes. */
#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/split.h"
#include "workers/sql/migration/baseline.h"
#include "workers/sql/migration/batches.h"
#include "workers/sql/migration/queries.h"

/* One finding's recipe, as it is being written. */
struct recipe {
	const struct comparison *cmp;
	const json_object *finding;
	const struct table *table; /* the finding's, at the start */
	struct buf steps;
	bool impossible; /* some change has no safer way, and the rest alone would mislead */
};

/* Runs a recipe_*.sql query: no row means nothing to do, and NULL that there is no safer way. */
static bool add_step(struct recipe *r, const char *sql, struct pg_params params)
{
	const PGresult *rows = pg_query(r->cmp->t, r->cmp->base->conn, sql, params);

	if (PQntuples(rows) > 0 && PQgetisnull(rows, 0, 0))
		r->impossible = true;
	else if (PQntuples(rows) > 0)
		buf_join(&r->steps, "\n", PQgetvalue(rows, 0, 0));
	return rows != NULL;
}

static bool changes_part(const json_object *changes, const char *table, const char *part, bool gone)
{
	for (size_t i = 0; i < json_count(changes); i++)
		if (text_equal(get_string(json_at(changes, i), "table"), table) &&
		    get_bool(json_at(changes, i), "gone") == gone &&
		    text_starts(get_string(json_at(changes, i), "part"), part))
			return true;
	return false;
}

const char *trace_statement_text(const struct comparison *cmp, int64_t index)
{
	const json_object *statements = get(cmp->trace, "statements");

	for (size_t i = 0; i < json_count(statements); i++) {
		const json_object *statement = json_at(statements, i);

		if (get_int(statement, "index") == index && !get_bool(statement, "sqlTruncated"))
			return get_string(statement, "sql");
	}
	return NULL;
}

/* Whether a later statement renames the table or a column. Recipes use the final names. */
static bool is_renamed_later(const struct recipe *r)
{
	const json_object *traced = trace_entry(r->cmp, r->table),
			  *changed_by = get(traced, "changedBy");

	if (!changed_by)
		return false;
	json_object_object_foreach(changed_by, part, index) {
		if ((part[0] == 't' || part[0] == 'c') && get(get(traced, "firstParts"), part) &&
		    get(get(traced, "parts"), part) &&
		    json_object_get_int64(index) > get_int(r->finding, "statementIndex"))
			return true;
	}
	return false;
}

static bool is_keyword(const struct word *word, const char *keyword)
{
	return !word->quoted && text_equal(word->text, keyword);
}

/* Reads past "ALTER [COLUMN] name", if TYPE or SET DATA TYPE follows. */
static bool skip_to_type(struct splitter *action, const struct column *column)
{
	bool after_alter = false, after_name = false;

	for (struct word word; split_next_word(action, true, &word);) {
		if (after_name && (is_keyword(&word, "type") || is_keyword(&word, "data")))
			return true;
		after_name = (after_name && is_keyword(&word, "set")) ||
			     (after_alter && text_equal(word.text, column->name));
		after_alter = is_keyword(&word, "alter") || is_keyword(&word, "column");
	}
	return false;
}

static const char *read_using(struct task *t, struct splitter *action, const struct column *column)
{
	for (struct word word; split_next_word(action, true, &word);) {
		if (!is_keyword(&word, "using"))
			continue;
		const char *value = text_trim(
			task_printf(t, "%.*s", (int)(action->end - action->next), action->next));

		/* The expression may end with a comment. */
		return strstr(value, "--") ? task_printf(t, "%s\n", value) : value;
	}
	return column->quoted;
}

const char *conversion_find(struct task *t, const char *sql, const struct column *column)
{
	char *list = task_strdup(t, sql);

	/* With semicolons for its commas, the splitter finds the statement's actions. */
	for (char *c = list; (c = strpbrk(c, ",[]")); c++)
		*c = (char)(*c == ',' ? ';' : *c == '[' ? '(' : ')');
	struct splitter actions = split_begin(list, strlen(list));

	for (struct statement found; split_next(&actions, true, &found) == SPLIT_STATEMENT;) {
		struct splitter action = split_begin(sql + (found.text - list), found.len);

		if (skip_to_type(&action, column))
			return read_using(t, &action, column);
	}
	return NULL;
}

/* Sets *batches to the write in batches, or to NULL if the table has no key for that. */
static bool write_in_batches(const struct comparison *cmp, const struct table *table,
			     const struct bulk_write *write, const char **batches)
{
	const int64_t last =
		table->columns_end > table->columns ? table->columns_end[-1].number : 0;
	const PGresult *rows = pg_query(
		cmp->t, cmp->base->conn, sql_recipe_batches,
		PG_PARAMS(table->oid, write->command, write->condition,
			  write->qualifier ? task_printf(cmp->t, "%s.", write->qualifier) : "",
			  task_decimal(cmp->t, last),
			  write->assigned ? json_text(write->assigned) : "[]"));

	*batches = PQntuples(rows) > 0 ? PQgetvalue(rows, 0, 0) : NULL;
	return rows != NULL;
}

static bool add_backfill(struct recipe *r, const char *number, const char *value)
{
	struct task *t = r->cmp->t;
	const PGresult *row = pg_query(t, r->cmp->base->conn, sql_recipe_backfill,
				       PG_PARAMS(r->table->oid, number, value));

	if (PQntuples(row) == 0)
		return row != NULL;
	const struct bulk_write write = { .command = pg_text(row, 0, "command"),
					  .condition = pg_text(row, 0, "condition") };
	const char *update = NULL;

	if (!write_in_batches(r->cmp, r->table, &write, &update))
		return false;
	if (!update)
		update =
			task_printf(t,
				    "-- The table has no key to make batches by, so this keeps its "
				    "rows locked until it ends.\n%s%s%s;",
				    write.command, write.condition ? " WHERE " : "",
				    write.condition ? write.condition : "");
	buf_join(&r->steps, "\n",
		 task_printf(t, "%s%s%s", pg_text(row, 0, "before"), update,
			     pg_text(row, 0, "after")));
	return true;
}

static bool add_new_type(struct recipe *r, int64_t id, const char *number)
{
	const struct table *now = tables_find(&r->cmp->now, r->table->oid);
	const struct column *column =
		now ? table_same_column(now, &(struct column){ .number = id }) : NULL;
	const char *sql = trace_statement_text(r->cmp, get_int(r->finding, "statementIndex"));
	/* The USING expression has the names from the time of its statement. */
	const char *value = column && sql && !is_renamed_later(r)
				    ? conversion_find(r->cmp->t, sql, column)
				    : NULL;

	r->impossible |= !value;
	return !value || (add_step(r, sql_recipe_new_type, PG_PARAMS(r->table->oid, number)) &&
			  add_backfill(r, number, value));
}

/* Returns the indexes that partitions had at the start, as an SQL array. */
static const char *old_indexes(const struct comparison *cmp)
{
	AUTO_BUF struct buf list = { 0 };

	for (const struct table *old = cmp->base->start.all; old < cmp->base->start.end; old++) {
		const json_object *parts = get(trace_entry(cmp, old), "firstParts");

		if (!old->root || !parts)
			continue;
		json_object_object_foreach(parts, part, value) {
			if (part[0] == 'i' && value)
				buf_join(&list, ",", part + 1);
		}
	}
	return task_printf(cmp->t, "{%s}", buf_str(&list));
}

/* Whether the statement gave a column of the table another type. */
static bool retypes(const struct recipe *r)
{
	const json_object *changes = get(r->finding, "changes");

	for (size_t i = 0; i < json_count(changes); i++)
		if (get(json_at(changes, i), "was") && !get_bool(json_at(changes, i), "gone") &&
		    text_equal(get_string(json_at(changes, i), "table"), r->table->oid) &&
		    text_starts(get_string(json_at(changes, i), "part"), "y"))
			return true;
	return false;
}

/* Adds the steps for one changed part. A command can forge the log, so the number is checked. */
static bool add_for_change(struct recipe *r, const json_object *change)
{
	const char *table = get_string(change, "table"), *part = get_string(change, "part");
	const char *was = get_string(change, "was");
	const bool own = text_equal(table, r->table->oid);
	const bool rewrote = finding_is(r->finding, F_TABLE_REWRITE);
	int64_t id = 0;

	if (!part || !part[0] || get_bool(change, "gone") || !text_to_int(part + 1, &id) ||
	    id <= 0 || id > (part[0] == 'i' || part[0] == 'k' ? UINT32_MAX : INT16_MAX))
		return true;
	const char *number = task_printf(r->cmp->t, "%" PRId64, id);

	if (rewrote && own && part[0] == 'y')
		return was ? add_new_type(r, id, number)
			   : add_step(r, sql_recipe_new_column, PG_PARAMS(table, number)) &&
				       add_backfill(r, number, NULL);
	/* A rewrite rebuilds every part. Only those that come with a new column need a step. */
	if (rewrote && (!own || was || retypes(r)))
		return true;
	if (own && part[0] == 'i' && !finding_is(r->finding, F_BLOCKING_SCAN))
		return add_step(r, sql_recipe_index,
				PG_PARAMS(number, was ? "t" : "f", old_indexes(r->cmp)));
	if (part[0] == 'k')
		return add_step(r, sql_recipe_constraint, PG_PARAMS(number, was));
	if (own && part[0] == 'n')
		return add_step(r, sql_recipe_not_null, PG_PARAMS(table, number));
	return true;
}

/* Returns the table of the baseline that a statement wrote to under that name, or NULL. */
static const struct table *find_target(const struct comparison *cmp, const struct bulk_write *write,
				       int64_t statement)
{
	const struct table *found = NULL;

	for (const struct table *old = cmp->base->start.all; old < cmp->base->start.end; old++) {
		const int64_t written = trace_changed_by(cmp, old, "written");

		if (written == 0 || written > statement || !text_equal(old->name, write->table) ||
		    (write->schema && !text_equal(old->schema, write->schema)))
			continue;
		if (found)
			return NULL;
		found = old;
	}
	return found;
}

/* Sets *batches to the finding's UPDATE or DELETE in batches, or to NULL if it cannot be split. */
static bool statement_in_batches(const struct comparison *cmp, const json_object *finding,
				 const char **batches)
{
	const int64_t index = get_int(finding, "statementIndex");
	const char *sql = trace_statement_text(cmp, index);
	struct bulk_write write;
	const struct recipe target = { cmp, finding,
				       sql && batch_read(cmp->t, sql, &write)
					       ? find_target(cmp, &write, index)
					       : NULL };

	*batches = NULL;
	return !target.table || is_renamed_later(&target) ||
	       write_in_batches(cmp, target.table, &write, batches);
}

static bool add_batches(const struct comparison *cmp, json_object *finding)
{
	const char *batches = NULL;

	if (!statement_in_batches(cmp, finding, &batches))
		return false;
	if (batches)
		put_string(finding, "saferWay",
			   task_printf(cmp->t, "-- Outside a transaction:\n%s", batches));
	return true;
}

/* The recipe for a scan that blocks only because an earlier statement took the lock. */
static bool add_commit(const struct comparison *cmp, json_object *finding)
{
	const char *sql = trace_statement_text(cmp, get_int(finding, "statementIndex"));
	const char *batches = NULL;

	if (!statement_in_batches(cmp, finding, &batches))
		return false;
	if (sql)
		put_string(finding, "saferWay",
			   task_printf(cmp->t,
				       "COMMIT; -- releases the lock from statement %" PRId64
				       "\n%s%s",
				       get_int(finding, "heldSince"), batches ? batches : sql,
				       batches		   ? ""
				       : strstr(sql, "--") ? "\n;"
							   : ";"));
	return true;
}

/* Returns the comment before the steps. Postgres gives a rebuilt index or check its old name. */
static const char *lead_in(const struct recipe *r)
{
	const json_object *changes = get(r->finding, "changes");
	const char *oid = r->table->oid;

	if (text_starts(r->steps.data, "COMMIT"))
		return "";
	if (finding_is(r->finding, F_TABLE_REWRITE))
		return "-- Outside a transaction:\n";
	if (changes_part(changes, oid, "i", true) || changes_part(changes, oid, "k", true))
		return "-- Drop the index or constraint that this replaces, and make any other "
		       "change.\n"
		       "-- Then, outside a transaction:\n";
	if (changes_part(changes, oid, "p", false))
		return "-- Before it is attached, and outside a transaction:\n";
	return changes_part(changes, oid, "y", false)
		       ? "-- Change the columns alone first. Then, outside a transaction:\n"
		       : "-- Outside a transaction:\n";
}

static bool add_steps(struct recipe *r, json_object *finding)
{
	const json_object *changes = get(finding, "changes");

	for (size_t i = 0; i < json_count(changes); i++)
		if (!add_for_change(r, json_at(changes, i)))
			return false;
	if (r->steps.len > 0 && !r->impossible)
		put_string(finding, "saferWay",
			   task_printf(r->cmp->t, "%s%s%s",
				       is_renamed_later(r)
					       ? "-- Do the migration's renaming first.\n"
					       : "",
				       lead_in(r), r->steps.data));
	return true;
}

static bool add_recipe(const struct comparison *cmp, json_object *finding)
{
	struct recipe r = { cmp, finding,
			    tables_find(&cmp->base->start, get_string(finding, "table")) };
	bool written = true;

	if (finding_is(finding, F_MISSING_LOCK_TIMEOUT))
		put_string(finding, "saferWay", "SET lock_timeout = '5s';");
	else if (finding_is(finding, F_UNBATCHED_UPDATE))
		written = add_batches(cmp, finding);
	else if (r.table && json_count(get(finding, "changes")) > 0)
		written = add_steps(&r, finding);
	else if (finding_is(finding, F_BLOCKING_SCAN) && get_int(finding, "heldSince") > 0)
		written = add_commit(cmp, finding);
	json_object_object_del(finding, "changes");
	json_object_object_del(finding, "heldSince");
	buf_free(&r.steps);
	return written;
}

bool recipes_add(struct comparison *cmp)
{
	for (size_t i = 0; i < json_count(cmp->findings); i++)
		if (!add_recipe(cmp, json_at(cmp->findings, i)))
			return false;
	return true;
}
