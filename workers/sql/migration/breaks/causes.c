/* Gives one finding to all the trials that one change has broken. */
#include <inttypes.h>
#include <string.h>

#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "workers/sql/migration/breaks/trial.h"

enum {
	MAX_LISTED_FAILURES = 20,
	MAX_SQL_BYTES = 2000,
};

static struct cause *add(struct breaks *b, struct cause cause)
{
	*b->causes_end = cause;
	return b->causes_end++;
}

static void add_column(struct breaks *b, struct cause cause, const struct table *now,
		       const struct column *column)
{
	const bool same = text_equal(now->oid, cause.old->oid);
	const struct column *namesake = table_column_named(now, column->name),
			    *later = same ? table_same_column(now, column) : NULL;
	const char *lead = task_printf(b->t, "Column %s of %s", column->name, cause.old->key);

	if (namesake && namesake->type_oid == column->type_oid)
		return;
	cause.name = cause.column = column->name;
	cause.retyped = namesake != NULL;
	cause.statement = trace_column_changed_by(b->cmp, cause.old, namesake ? 'y' : 'c', column);
	if (namesake) {
		cause.sentence = task_printf(b->t, "%s went from %s to %s", lead, column->type,
					     namesake->type);
	} else if (later) {
		cause.sentence = task_printf(b->t, "%s was renamed to %s", lead, later->name);
		cause.renamed = later->quoted;
		cause.undo = task_printf(b->t, "ALTER TABLE %s RENAME %s TO %s;", now->quoted,
					 later->quoted, column->quoted);
	} else {
		cause.sentence = task_printf(b->t, "%s was dropped", lead);
	}
	add(b, cause);
}

/* A new column can make a name ambiguous, be required, or make SELECT * too wide. */
static void add_new_column(struct breaks *b, struct cause cause, const struct column *column)
{
	cause.name = cause.column = column->name;
	cause.sqlstates = "42702 23502 42601 42P13";
	cause.retyped = true;
	cause.sentence =
		task_printf(b->t, "Column %s was added to %s", column->name, cause.old->key);
	cause.statement = trace_column_changed_by(b->cmp, cause.old, 'c', column);
	add(b, cause);
}

static void add_table(struct breaks *b, const struct table *old)
{
	const struct object *object = breaks_table_object(b, old);
	const struct table *same = tables_find(&b->cmp->now, old->oid),
			   *namesake = tables_find(&b->cmp->now, old->key),
			   *now = namesake ? namesake : same;
	const struct cause in_table = { .table_name = object ? object->name : NULL, .old = old };

	if (!object || (old->root && namesake))
		return;
	if (!namesake)
		add(b, (struct cause){ object->name, .old = old,
				       .sqlstates = "42P01 42704 3F000 42601",
				       .sentence = task_printf(b->t, "%s was %s%s", old->key,
							       same ? "renamed to " : "dropped",
							       same ? same->key : ""),
				       .statement = trace_changed_by(b->cmp, old, "t") });
	if (!now)
		return;
	for (const struct column *c = old->columns; c < old->columns_end; c++)
		add_column(b, in_table, now, c);
	for (const struct column *c = now->columns; c < now->columns_end; c++)
		if (!table_column_named(old, c->name) &&
		    !(now == same && table_same_column(old, c)))
			add_new_column(b, in_table, c);
}

static bool has_changed(const struct object *was, const struct object *now)
{
	static const char *const attributes[] = { "labels", "returns", "arguments" };

	for (size_t i = 0; now && i < COUNT_OF(attributes); i++)
		if (object_value(was, attributes[i]) &&
		    !text_equal(object_value(was, attributes[i]), object_value(now, attributes[i])))
			return true;
	return !now;
}

static void add_object(struct breaks *b, const struct object *o)
{
	static const char *const named[] = { "function", "procedure", "aggregate",
					     "enum",	 "domain",    "composite_type",
					     "sequence", "schema",    NULL };
	const struct object *now = model_by_key(&b->cmp->base->after, o->kind, o->key);
	const bool is_key =
		!now && o->parent && (object_is(o, "index") || object_is(o, "constraint"));

	if (!is_key && !(text_in(o->kind, named) && has_changed(o, now)))
		return;
	struct cause *cause = add(
		b, (struct cause){ o->name,
				   .sentence = task_printf(b->t, "The %s %s %s", o->kind, o->key,
							   now ? "has changed" : "is gone") });

	if (!is_key)
		return;
	/* ON CONFLICT names a constraint, or else only its columns. */
	cause->old = tables_find(&b->cmp->base->start, o->parent->key);
	cause->table_name = o->parent->name;
	cause->sqlstates = text_equal(object_value(o, "unique"), "true") ? "42P10 42704" : "42704";
}

static void list_causes(struct breaks *b)
{
	const struct baseline *base = b->cmp->base;
	size_t capacity = base->before.count + 1;

	for (const struct table *table = base->start.all; table < base->start.end; table++) {
		const struct table *now = tables_find(&b->cmp->now, table->key);

		now = now ? now : tables_find(&b->cmp->now, table->oid);
		capacity += 1 + (size_t)(table->columns_end - table->columns) +
			    (size_t)(now ? now->columns_end - now->columns : 0);
	}
	b->causes = b->causes_end = task_alloc(b->t, capacity, sizeof(*b->causes));
	for (const struct table *old = base->start.all; old < base->start.end; old++)
		add_table(b, old);
	for (size_t i = 0; i < base->before.count; i++)
		add_object(b, &base->before.objects[i]);
}

/* Whether a server's message has this name in quotes, or else qualified or before a parenthesis. */
static bool is_quoted_in(const char *message, const char *name)
{
	for (const char *at = message; name[0] && (at = strstr(at, name)); at++) {
		const char next = at[strlen(name)];

		if (at > message && (at[-1] == '"' || at[-1] == '.' || next == '(') &&
		    pg_mentions(at - 1, name, strstr))
			return true;
	}
	return false;
}

/* Returns how well a change explains a failure; 0 if it does not. */
static int fit(const struct cause *cause, const struct failure *failure)
{
	const bool reasons = cause->sqlstates && failure->sqlstate;

	if (cause->sqlstates && (!reasons || !strstr(cause->sqlstates, failure->sqlstate)))
		return 0;
	const bool named = pg_mentions(failure->message, cause->name, strstr);
	const bool unnamed_key = cause->table_name && text_equal(failure->sqlstate, "42P10");

	if (!named && !cause->retyped && !unnamed_key && !text_equal(failure->sqlstate, "42P13"))
		return 0;
	const bool in_statement =
		!cause->table_name || pg_mentions(failure->sql, cause->table_name, strcasestr);
	const bool nearby =
		in_statement || text_equal(cause->table_name, failure->table_name) ||
		(failure->body && pg_mentions(failure->body, cause->table_name, strcasestr));

	if (!nearby)
		return 0;
	if (named)
		return (is_quoted_in(failure->message, cause->name) ? 7 : 5) + in_statement;
	return (pg_mentions(failure->sql, cause->name, strcasestr) ? 3 : 1) + in_statement;
}

const struct cause *causes_find(struct breaks *b, const struct failure *failure)
{
	const struct cause *best = NULL;
	int best_fit = 0;

	if (!b->causes)
		list_causes(b);
	for (const struct cause *cause = b->causes; failure->message && cause < b->causes_end;
	     cause++) {
		const int this_fit = fit(cause, failure);

		if (this_fit > best_fit) {
			best = cause;
			best_fit = this_fit;
		}
	}
	return best;
}

static json_object *new_finding(struct breaks *b, const struct failure *failure,
				const struct cause *cause)
{
	const struct table *old = cause ? cause->old : NULL;
	const int64_t statement = !cause ? 0
				  : cause->statement
					  ? cause->statement
					  : trace_statement_naming(b->cmp, cause->name, NULL);
	json_object *finding = finding_add(b->cmp->findings, failure->code, old ? old->key : NULL,
					   statement, cause ? cause->sentence : NULL);

	if (cause && cause->column)
		put_string(finding, "column", cause->column);
	if (cause && cause->undo)
		put_string(finding, "saferWay",
			   task_printf(b->t, "-- Keep the old name until nothing uses it:\n%s",
				       cause->undo));
	else if (old && !cause->table_name)
		put(finding, "saferWay", json_object_get(get(get(b->gone, old->oid), "saferWay")));
	put_string(finding, "severity", "warning"); /* until a failure is no one-off */
	put_array(finding, "broken");
	put_array(finding, "mended");
	return finding;
}

json_object *causes_report(struct breaks *b, const struct failure *failure,
			   const struct cause *cause)
{
	const char *key = task_printf(b->t, "%d %s", failure->code,
				      cause ? cause->sentence : failure->message);
	json_object *finding = get(b->by_cause, key);

	if (!finding)
		put(b->by_cause, key, json_object_get(finding = new_finding(b, failure, cause)));
	if (!failure->one_off)
		put_string(finding, "severity", finding_code_severity(failure->code));
	put_int(finding, "brokenCount", get_int(finding, "brokenCount") + 1);
	if (!failure->subject)
		put_int(finding, "calls", get_int(finding, "calls") + failure->calls);
	if (json_count(get(finding, "broken")) >= MAX_LISTED_FAILURES)
		return finding;
	json_object *entry = push_object(get(finding, "broken"));

	if (failure->subject)
		put_string(entry, "name", failure->subject);
	else
		put_int(entry, "calls", failure->calls);
	put(entry, "sql",
	    json_new_string_len(failure->sql,
				utf8_cut(failure->sql, strlen(failure->sql), MAX_SQL_BYTES)));
	put_string(entry, "error", failure->message);
	put_string(entry, "sqlstate", failure->sqlstate);
	return finding;
}

static const char *describe_queries(struct task *t, const json_object *finding)
{
	const json_object *first = json_at(get(finding, "broken"), 0);
	const int64_t count = get_int(finding, "brokenCount"), calls = get_int(finding, "calls");

	return task_printf(t,
			   "breaks %" PRId64 " of the application's queries, run %" PRId64
			   " time%s%s. %s%s: %s%s",
			   count, calls, calls == 1 ? "" : "s", count == 1 ? "" : " in all",
			   count == 1 ? "In " : "In the most frequent, ", get_string(first, "sql"),
			   get_string(first, "error"),
			   text_equal(get_string(finding, "severity"), "warning")
				   ? ". A write that ran only once may be an earlier migration's"
				   : "");
}

static const char *describe_code(struct task *t, const json_object *finding)
{
	const json_object *first = json_at(get(finding, "broken"), 0);
	const int64_t others = get_int(finding, "brokenCount") - 1;

	return task_printf(t, "breaks %s%s: %s", get_string(first, "name"),
			   others > 0 ? task_printf(t, " and %" PRId64 " more", others) : "",
			   get_string(first, "error"));
}

/* Returns the definitions of the mended functions, or NULL unless each one could be mended. */
static const char *join_mended(struct task *t, const json_object *mended)
{
	AUTO_BUF struct buf recipe = { 0 };

	for (size_t i = 0; i < json_count(mended); i++) {
		if (!json_string_at(mended, i))
			return NULL;
		buf_join(&recipe, "\n", json_string_at(mended, i));
	}
	return recipe.len > 0 ? task_printf(t, "-- In the same transaction:\n%s", recipe.data)
			      : NULL;
}

void causes_finish(const struct breaks *b)
{
	json_object_object_foreach(b->by_cause, key, finding) {
		const char *cause = get_string(finding, "message"),
			   *mended = join_mended(b->t, get(finding, "mended"));

		(void)key;
		put_string(finding, "message",
			   task_printf(b->t, "%s%s %s.", cause ? cause : "The migration",
				       cause ? ". That" : "",
				       finding_is(finding, F_BREAKS_QUERY)
					       ? describe_queries(b->t, finding)
					       : describe_code(b->t, finding)));
		if (mended)
			put_string(finding, "saferWay", mended);
		json_object_object_del(finding, "mended");
	}
}
