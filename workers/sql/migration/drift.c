#include "workers/sql/migration/drift.h"

#include <string.h>

#include "ipc/base/json_parse.h"
#include "ipc/base/text.h"
#include "ipc/base/utf8.h"
#include "workers/sql/schema/bookkeeping.h"
#include "workers/sql/schema/compare.h"

enum {
	MAX_NAMED = 8,
	MAX_DETAILED = 50,
	MAX_SHOWN_BYTES = 120,	 /* of a value, in the summary */
	MAX_DETAIL_BYTES = 2000, /* and in the details */
	CONTEXT_BYTES = 30,
};

struct search {
	struct task *t;
	const json_object *bookkeeping;
	struct buf summary, details;
	size_t count;
	size_t grown_enums;
};

/* Returns a value on one line, from a little before `from` on, and cut to `max` bytes. */
static const char *excerpt(struct task *t, const char *value, size_t from, size_t max)
{
	AUTO_BUF struct buf line = { 0 };

	if (!value)
		return "none";
	const size_t start = strlen(value) > max && from > CONTEXT_BYTES
				     ? utf8_cut(value, strlen(value), from - CONTEXT_BYTES)
				     : 0;
	const size_t len = utf8_cut(value + start, strlen(value + start), max);

	for (const char *c = value + start; c < value + start + len; c++)
		if (!strchr(WHITESPACE, *c))
			buf_add_char(&line, *c);
		else if (line.len > 0 && line.data[line.len - 1] != ' ')
			buf_add_char(&line, ' ');
	return task_printf(t, "%s%s%s", start > 0 ? "..." : "", buf_str(&line),
			   value[start + len] ? "..." : "");
}

/* Counts a difference, unless it is in bookkeeping, or in a relation that is missing or extra. */
static bool counts(struct search *s, const struct object *o)
{
	const bool follows = !o->match && object_is_relation(o->parent) && !o->parent->match;

	return !follows && !bookkeeping_object(s->bookkeeping, o) && ++s->count <= MAX_DETAILED;
}

static void add_whole(struct search *s, const struct object *o, char sign, const char *how)
{
	const char *what = object_value(o, "definition") ? object_value(o, "definition")
							 : object_value(o, "type");

	if (!counts(s, o))
		return;
	if (s->count <= MAX_NAMED)
		buf_join(&s->summary, "; ", task_printf(s->t, "%s %s is %s", o->kind, o->key, how));
	buf_printf(&s->details, "%c %s %s%s%s\n", sign, o->kind, o->key, what ? ": " : "",
		   what ? excerpt(s->t, what, 0, MAX_DETAIL_BYTES) : "");
}

static void add_attribute(struct search *s, const struct object *o, const char *name)
{
	const char *wanted = object_value(o->match, name), *found = object_value(o, name);
	size_t same = 0;

	while (wanted && found && wanted[same] && wanted[same] == found[same])
		same++;
	if (s->count <= MAX_NAMED)
		buf_join(&s->summary, "; ",
			 task_printf(s->t, "the %s of %s %s was %s, and is %s", name, o->kind,
				     o->key, excerpt(s->t, wanted, same, MAX_SHOWN_BYTES),
				     excerpt(s->t, found, same, MAX_SHOWN_BYTES)));
	buf_printf(&s->details, "- %s %s, %s: %s\n+ %s %s, %s: %s\n", o->kind, o->key, name,
		   excerpt(s->t, wanted, same, MAX_DETAIL_BYTES), o->kind, o->key, name,
		   excerpt(s->t, found, same, MAX_DETAIL_BYTES));
}

/* Returns an enum's labels, which the caller frees; or NULL. */
static json_object *read_labels(const struct object *o)
{
	const char *text = object_value(o, "labels");
	json_object *labels = NULL;

	return text && json_parse(text, strlen(text), JSON_REPLY, &labels, NULL) ? labels : NULL;
}

static bool has_only_gained_labels(const struct object *o)
{
	if (!object_is(o, "enum") || compare_differs(o, "labels"))
		return false;
	AUTO_JSON json_object *wanted = read_labels(o->match);
	AUTO_JSON json_object *found = read_labels(o);
	size_t kept = 0;

	for (size_t i = 0; i < json_count(found) && kept < json_count(wanted); i++)
		kept += text_equal(json_string_at(found, i), json_string_at(wanted, kept));
	return wanted && kept == json_count(wanted);
}

static void add_changed(struct search *s, const struct object *o, const char *ignored)
{
	const struct object *const sides[] = { o, o->match };

	if (!compare_differs(o, ignored) || !counts(s, o))
		return;
	s->grown_enums += has_only_gained_labels(o);
	for (size_t side = 0; side < COUNT_OF(sides); side++)
		for (size_t i = 0; i < sides[side]->attribute_count; i++) {
			const char *name = sides[side]->attributes[i].name;

			if ((side == 0 || !object_attribute(o, name)) &&
			    compare_attribute(o, name) && !text_equal(name, ignored))
				add_attribute(s, o, name);
		}
}

struct drift drift_find(struct task *t, const json_object *bookkeeping, const struct model *wanted,
			const struct model *actual)
{
	struct search s = { t, bookkeeping };
	struct drift drift = { 0 };

	compare_match(wanted, actual, false);
	for (size_t i = 0; i < wanted->count; i++)
		if (!wanted->by_key[i]->match)
			add_whole(&s, wanted->by_key[i], '-', "missing");
	for (size_t i = 0; i < actual->count; i++) {
		const struct object *o = actual->by_key[i];
		const bool is_table = object_is(o, "table") || object_is(o, "partitioned_table");

		if (o->match)
			add_changed(&s, o, is_table ? "columnOrder" : NULL);
		else
			add_whole(&s, o, '+', "extra");
		drift.columns_moved |= o->match && is_table && compare_attribute(o, "columnOrder");
	}
	if (s.count > MAX_NAMED)
		buf_printf(&s.summary, "; and %zu more", s.count - MAX_NAMED);
	if (s.count > MAX_DETAILED)
		buf_printf(&s.details, "and %zu more", s.count - MAX_DETAILED);
	if (s.count > 0) {
		drift.only_labels = s.grown_enums == s.count;
		drift.summary = task_strdup(t, s.summary.data);
		drift.details = text_trim(task_strdup(t, s.details.data));
	}
	buf_free(&s.summary);
	buf_free(&s.details);
	return drift;
}
