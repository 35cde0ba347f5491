/* Edits TOML. A new key is written in its table's style: under a header, with dots, or inline. */
#include <string.h>

#include "ipc/base/text.h"
#include "supervisor/setup/edit/syntax.h"
#include "supervisor/setup/edit/toml_parse.h"

enum {
	MAX_HEADER_KEYS = 2, /* a new table that lies deeper is written inline */
	MAX_REMOVED_KEYS = 256,
};

static size_t count_keys(const char *const *path)
{
	size_t count = 0;

	while (path[count])
		count++;
	return count;
}

static size_t shared_keys(const struct toml_item *item, const char *const *path)
{
	size_t i = 0;

	while (path[i] && i < json_count(item->path) &&
	       text_equal(path[i], json_string_at(item->path, i)))
		i++;
	return i;
}

/* Returns the last item at or beneath the first `depth` keys of the path. */
static const struct toml_item *last_under(const struct toml *document, const char *const *path,
					  size_t depth)
{
	const struct toml_item *item = document->last;

	while (item && shared_keys(item, path) < depth)
		item = item->earlier;
	return item;
}

/* Parses the text, and follows the path as far as it exists, which is *depth keys, to *node. */
static bool locate(struct task *t, const struct buf *text, const char *const *path,
		   struct toml *document, json_object **node, size_t *depth)
{
	if (!toml_parse(t, text, document))
		return false;
	for (*node = document->root, *depth = 0; path[*depth]; ++*depth) {
		if (!json_object_is_type(*node, json_type_object)) {
			const struct toml_item *item = last_under(document, path, *depth);

			return syntax_refuse(t, text, item ? item->start : 0, "expected a table");
		}
		if (!get(*node, path[*depth]))
			break;
		*node = get(*node, path[*depth]);
	}
	return true;
}

static bool toml_get(struct task *t, const struct buf *text, const char *const *path,
		     json_object **value)
{
	struct toml document;
	size_t depth = 0;
	const bool understood = locate(t, text, path, &document, value, &depth);

	if (!understood || path[depth])
		*value = NULL;
	return understood;
}

static void add_string(struct buf *out, const char *text)
{
	buf_add_char(out, '"');
	for (; *text; text++) {
		if ((unsigned char)*text < ' ' || *text == 0x7f)
			buf_printf(out, "\\u%04x", (unsigned)*text);
		else
			buf_printf(out, "%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
	}
	buf_add_char(out, '"');
}

static void add_keys(struct buf *out, const char *const *keys, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		buf_add_str(out, i > 0 ? "." : "");
		if (keys[i][0] && !keys[i][strspn(keys[i], TOML_BARE_KEY)])
			buf_add_str(out, keys[i]);
		else
			add_string(out, keys[i]);
	}
}

static void add_value(struct buf *out, json_object *value);

static void add_pair(struct buf *out, const char *const *keys, size_t count, json_object *value)
{
	add_keys(out, keys, count);
	buf_add_str(out, " = ");
	add_value(out, value);
}

static void add_value(struct buf *out, json_object *value)
{
	if (json_object_is_type(value, json_type_array)) {
		buf_add_char(out, '[');
		for (size_t i = 0; i < json_count(value); i++) {
			buf_add_str(out, i > 0 ? ", " : "");
			add_value(out, json_at(value, i));
		}
		buf_add_char(out, ']');
	} else if (json_object_is_type(value, json_type_object)) {
		const char *before = " ";

		buf_add_char(out, '{');
		json_object_object_foreach(value, key, member) {
			buf_add_str(out, before);
			add_pair(out, &(const char *){ key }, 1, member);
			before = ", ";
		}
		buf_add_str(out, " }");
	} else if (json_object_is_type(value, json_type_int)) {
		buf_add_str(out, json_text(value));
	} else {
		add_string(out, json_object_get_string(value));
	}
}

static void append_table(struct buf *text, const char *const *path, size_t depth,
			 json_object *members)
{
	const char *newline = syntax_newline(text);

	if (text->len > syntax_start(text))
		buf_printf(text, "%s%s", text->data[text->len - 1] == '\n' ? "" : newline, newline);
	buf_add_char(text, '[');
	add_keys(text, path, depth);
	buf_printf(text, "]%s", newline);
	json_object_object_foreach(members, key, value) {
		add_pair(text, &(const char *){ key }, 1, value);
		buf_add_str(text, newline);
	}
}

/* Returns the last item after which a key can be added to the table `depth` keys along the path. */
static const struct toml_item *find_anchor(const struct toml *document, const char *const *path,
					   size_t depth)
{
	for (const struct toml_item *item = document->last; item; item = item->earlier)
		if (shared_keys(item, path) >= depth &&
		    (item->value ? item->implied : json_count(item->path)) <= depth)
			return item;
	return NULL;
}

static void insert(struct task *t, struct buf *text, const struct toml *document,
		   const char *const *path, size_t depth, json_object *value)
{
	const struct toml_item *anchor = find_anchor(document, path, depth);
	const bool opens = anchor && anchor->value && json_count(anchor->path) == depth;
	const bool is_inline = opens || (anchor && anchor->within);
	const char *newline = syntax_newline(text);
	AUTO_BUF struct buf pair = { 0 };

	if (!is_inline && count_keys(path) <= MAX_HEADER_KEYS &&
	    json_object_is_type(value, json_type_object)) {
		append_table(text, path, count_keys(path), value);
		return;
	}
	if (!anchor && depth > 0) {
		append_table(text, path, depth, syntax_nest(t, path + depth, value));
		return;
	}
	const size_t implied = !anchor ? 0 : opens || !anchor->value ? depth : anchor->implied;

	add_pair(&pair, path + implied, depth + 1 - implied,
		 syntax_nest(t, path + depth + 1, value));
	if (!anchor)
		syntax_splice(text, syntax_start(text), syntax_start(text),
			      task_printf(t, "%s%s", pair.data, newline));
	else if (opens) /* an empty inline table, or one of its keys would be the anchor */
		syntax_splice(text, anchor->value + 1, anchor->value + 1,
			      task_printf(t, " %s ", pair.data));
	else if (is_inline)
		syntax_splice(text, anchor->value_end, anchor->value_end,
			      task_printf(t, ", %s", pair.data));
	else
		syntax_splice(text, anchor->line_end, anchor->line_end,
			      task_printf(t, "%s%s%s%s",
					  text->data[anchor->line_end - 1] == '\n' ? "" : newline,
					  syntax_indent(t, text, anchor->start), pair.data,
					  newline));
}

static bool toml_set(struct task *t, struct buf *text, const char *const *path, json_object *value)
{
	AUTO_BUF struct buf formatted = { 0 };
	json_object *old = NULL;
	struct toml document;
	size_t depth = 0;

	if (!locate(t, text, path, &document, &old, &depth))
		return false;
	if (path[depth]) {
		insert(t, text, &document, path, depth, value);
		return true;
	}
	if (json_object_equal(old, value))
		return true;
	const struct toml_item *item = last_under(&document, path, depth);

	while (item && item->within && json_count(item->path) > depth)
		item = item->within;
	if (!item || !item->value || json_count(item->path) != depth)
		return syntax_refuse(t, text, item ? item->start : 0,
				     "expected a value, not a table");
	add_value(&formatted, value);
	syntax_splice(text, item->value, item->value_end, buf_str(&formatted));
	return true;
}

static void cut_inline(struct buf *text, const struct toml_item *item)
{
	const size_t from = item->start - (text->data[item->start - 1] == ' ');

	if (item->comma_after)
		syntax_splice(text, item->comma_after, item->comma_after + 1, "");
	syntax_splice(text, from, item->value_end, "");
	if (!item->comma_after && item->comma_before)
		syntax_splice(text, item->comma_before, item->comma_before + 1, "");
}

/* Removes an item's line and, for a header, the empty line above it. */
static void cut_line(struct buf *text, const struct toml_item *item)
{
	size_t from = syntax_line_start(text, item->start);

	if (!item->value && from > syntax_start(text)) {
		const size_t above = syntax_line_start(text, from - 1);

		from = strchr("\r\n", text->data[above]) ? above : from;
	}
	syntax_splice(text, from, item->line_end, "");
}

/* Removes the items last first, so that no key is ever left under another table's header. */
static bool toml_remove(struct task *t, struct buf *text, const char *const *path)
{
	for (int removed = 0;; removed++) {
		AUTO_TASK struct task round = task_new();
		json_object *old = NULL;
		struct toml document;
		size_t depth = 0;

		if (!locate(&round, text, path, &document, &old, &depth))
			return task_inherit(t, &round);
		const struct toml_item *item = last_under(&document, path, count_keys(path));

		if (!item)
			return true;
		if (removed == MAX_REMOVED_KEYS)
			return syntax_refuse(t, text, item->start, "the table has too many keys");
		while (item->within && json_count(item->within->path) >= depth)
			item = item->within;
		(item->within ? cut_inline : cut_line)(text, item);
	}
}

const struct syntax syntax_toml = { toml_get, toml_set, toml_remove };
