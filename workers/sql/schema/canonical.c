#include "workers/sql/schema/canonical.h"

#include <string.h>

#include "ipc/base/text.h"
#include "ipc/sql/token.h"
#include "workers/sql/schema/respell.h"

/* The attributes that hold SQL, by the style in which the model's queries print them. */
static const char *const with_few_parentheses[] = { "definition", "default",   "generated",
						    "using",	  "withCheck", NULL };
static const char *const with_all_parentheses[] = { "_expression", "arguments", "partitionKey",
						    NULL };

static struct attribute *find_attribute(struct object *o, const char *name)
{
	const struct attribute *found = object_attribute(o, name);

	return found ? o->attributes + (found - o->attributes) : NULL;
}

static void remove_attribute(struct object *o, struct attribute *a)
{
	memmove(a, a + 1, (size_t)(o->attributes + --o->attribute_count - a) * sizeof(*a));
}

static void add_attribute(struct task *t, struct object *o, struct attribute a)
{
	struct attribute *more = task_alloc(t, o->attribute_count + 1, sizeof(*more));

	memcpy(more, o->attributes, o->attribute_count * sizeof(*more));
	more[o->attribute_count++] = a;
	o->attributes = more;
}

/* Names that begin with pg_ are the server's: pg_attver tells when the column was made. */
static void drop_server_options(struct task *t, struct object *o)
{
	struct attribute *a = find_attribute(o, "options");

	if (!a || !(object_is(o, "column") || object_is(o, "attribute")))
		return;
	AUTO_JSON json_object *all = attribute_parse(a);
	AUTO_JSON json_object *kept = json_new_array();

	for (size_t i = 0; i < json_count(all); i++)
		if (json_string_at(all, i) && !text_starts(json_string_at(all, i), "pg_"))
			push_string(kept, json_string_at(all, i));
	if (json_count(kept) > 0)
		a->value = task_strdup(t, attribute_text(kept));
	else
		remove_attribute(o, a);
}

void canonical_drop_server_options(struct task *t, struct model *m)
{
	for (struct object *o = m->objects; o < m->objects + m->count; o++)
		drop_server_options(t, o);
}

/* Whether a name ends as those that Postgres generates do. Its start may be an old column name. */
static bool is_chosen_name(const char *name)
{
	static const char ending[] = "_not_null";
	size_t len = strlen(name);

	while (len > 0 && strchr(DIGITS, name[len - 1]))
		len--;
	return len >= strlen(ending) && text_starts(name + len - strlen(ending), ending);
}

/* Adds to `unusual` what the constraint says beyond `notNull`, under "PARENT-ID COLUMN". */
static void note_not_null(const struct object *o, json_object *unusual)
{
	static const char start[] = "NOT NULL ";
	const char *definition = object_value(o, "definition");
	const struct token column = token_at(
		definition && text_starts(definition, start) ? definition + strlen(start) : "");
	const size_t quote = column.kind == TOKEN_QUOTED_NAME;
	AUTO_JSON json_object *facts = json_new_object();
	AUTO_BUF struct buf key = { 0 };

	if (!is_chosen_name(o->name))
		put_string(facts, "notNullName", o->name);
	if (text_equal(object_value(o, "validated"), "false"))
		put_bool(facts, "notNullValidated", false);
	if (text_starts(column.text + column.len, " NO INHERIT"))
		put_bool(facts, "notNullNoInherit", true);
	if (object_value(o, "comment"))
		put_string(facts, "notNullComment", object_value(o, "comment"));
	if (json_object_object_length(facts) == 0)
		return;
	buf_printf(&key, "%s ", o->parent_id);
	for (size_t i = quote; i + quote < column.len; i += column.text[i] == '"' ? 2 : 1)
		buf_add_char(&key, column.text[i]);
	put(unusual, key.data, json_object_get(facts));
}

/*
 * NOT NULL is also a constraint, with a name, on a domain from Postgres 17 and on a column from 18.
 * The model has it only as attributes of the column or the domain.
 */
static void fold_not_null(struct task *t, struct model *m)
{
	json_object *unusual = task_object(t);
	size_t kept = 0;

	for (const struct object *o = m->objects; o < m->objects + m->count; o++) {
		if (object_is(o, "constraint") && o->parent_id &&
		    text_equal(object_value(o, "type"), "not_null"))
			note_not_null(o, unusual);
		else
			m->objects[kept++] = *o;
	}
	m->count = kept;
	for (struct object *o = m->objects;
	     json_object_object_length(unusual) > 0 && o < m->objects + m->count; o++) {
		AUTO_FREE char *key = object_is(o, "column") && o->parent_id
					      ? xasprintf("%s %s", o->parent_id, o->name)
					      : xasprintf("%s ", o->id);
		const json_object *facts = get(unusual, key);

		if (!facts)
			continue;
		json_object_object_foreach(facts, name, value)
			add_attribute(t, o,
				      (struct attribute){ name, json_object_get_string(value),
							  !get_string(facts, name) });
	}
}

/* Postgres 18 can publish generated columns. One that does not is the publication of 17. */
static void drop_unused_setting(struct task *t, struct attribute *a)
{
	AUTO_JSON json_object *definition = attribute_parse(a);

	if (!text_equal(get_string(definition, "pubgencols"), "n"))
		return;
	json_object_object_del(definition, "pubgencols");
	a->value = task_strdup(t, attribute_text(definition));
}

/* Whether this is a function body that the server parsed. Any other is kept as it was written. */
static bool is_parsed_body(const struct object *o, const struct attribute *a)
{
	return text_equal(a->name, "body") && text_equal(object_value(o, "language"), "sql") &&
	       (text_starts(a->value, "BEGIN ATOMIC") || text_starts(a->value, "RETURN "));
}

static void respell_attribute(struct task *t, const struct object *o, struct attribute *a)
{
	if (a->is_json) {
		if (object_is(o, "publication") && text_equal(a->name, "definition"))
			drop_unused_setting(t, a);
	} else if (text_in(a->name, with_few_parentheses)) {
		a->value = respell(t, a->value, FEW_PARENTHESES);
	} else if (text_in(a->name, with_all_parentheses) || is_parsed_body(o, a)) {
		a->value = respell(t, a->value, ALL_PARENTHESES);
	}
}

void canonical_apply(struct task *t, struct model *m)
{
	canonical_drop_server_options(t, m);
	fold_not_null(t, m);
	for (struct object *o = m->objects; o < m->objects + m->count; o++)
		for (size_t i = 0; i < o->attribute_count; i++)
			respell_attribute(t, o, &o->attributes[i]);
}

/* All the respelling that version 4 did: a cast to text[] of an array of varchar constants. */
static const char *distribute_varchar_casts(struct task *t, const char *text)
{
	static const char cast[] = "::character varying", end_mark[] = "]::text[]";
	AUTO_BUF struct buf out = { 0 };
	AUTO_BUF struct buf spread = { 0 }; /* the last array so far, with a cast on each element */
	size_t array_at = 0;
	char quote = '\0';

	if (!strstr(text, "::character varying]::text[]"))
		return text;
	for (const char *at = text; *at; at++) {
		const bool after_cast = !quote && out.len >= strlen(cast) &&
					text_equal(out.data + out.len - strlen(cast), cast);

		if (!quote && text_starts(at, "ARRAY[")) {
			array_at = out.len;
			buf_resize(&spread, 0);
		}
		buf_add_str(&spread, after_cast && (*at == ',' || *at == ']') ? "::text" : "");
		buf_add_char(&spread, *at);
		buf_add_char(&out, *at);
		if (after_cast && text_starts(at, end_mark)) {
			buf_resize(&out, array_at);
			buf_add(&out, spread.data, spread.len);
			at += strlen(end_mark) - 1;
		} else if (quote ? *at == quote : *at == '\'' || *at == '"') {
			quote = (char)(quote ? 0 : *at);
		}
	}
	return task_strdup(t, buf_str(&out));
}

void canonical_as_version_4(struct task *t, struct model *m)
{
	for (struct object *o = m->objects; o < m->objects + m->count; o++) {
		/* Version 4 did not tell this from the default access method. */
		if (object_is(o, "partitioned_table") &&
		    text_equal(object_value(o, "accessMethod"), "heap"))
			remove_attribute(o, find_attribute(o, "accessMethod"));
		for (struct attribute *a = o->attributes; a < o->attributes + o->attribute_count;
		     a++)
			if (!a->is_json && text_in(a->name, with_few_parentheses))
				a->value = distribute_varchar_casts(t, a->value);
	}
}
