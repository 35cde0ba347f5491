#include "tests/fuzz/edit.h"

#define SENTINEL "a value that no input has"

static struct buf *copy_of(struct task *t, const struct buf *text)
{
	struct buf *copy = fuzz_buf(t);

	buf_add(copy, text->data, text->len);
	return copy;
}

/* Whether `whole` is `part` with bytes put in. */
static bool holds_in_order(const struct buf *whole, const struct buf *part)
{
	size_t found = 0;

	for (size_t at = 0; at < whole->len && found < part->len; at++)
		found += whole->data[at] == part->data[found];
	return found == part->len;
}

/* Drops what is at the path, and whatever is there only to hold it. */
static json_object *without(json_object *node, const char *const *path)
{
	json_object *child = get(node, *path);
	const bool descends = path[1] && json_object_is_type(child, json_type_object);

	if (!path[1] || !child ||
	    (descends && json_object_object_length(without(child, path + 1)) == 0))
		json_object_object_del(node, *path);
	return node;
}

static void check_rest_is_kept(struct task *t, const struct editor *e, const struct buf *before,
			       const struct buf *after, const char *const *path)
{
	json_object *old = e->read(t, before), *new = e->read(t, after);

	CHECK(!old || (new &&json_object_equal(without(old, path), without(new, path))));
}

/* The bytes that gave way are the old value, and no more. */
static void check_replacement(struct task *t, const struct editor *e, const struct buf *before,
			      const char *const *path, json_object *old)
{
	static const char spelled[] = "\"" SENTINEL "\"";
	struct buf *after = copy_of(t, before), *alone = fuzz_buf(t);

	CHECK(e->syntax->set(t, after, path, task_own_json(t, json_new_string(SENTINEL))));
	const char *found = strstr(buf_str(after), spelled);

	CHECK(found);
	const size_t head = (size_t)(found - after->data), tail = strlen(found) - strlen(spelled);

	CHECK(head + tail < before->len && memcmp(before->data, after->data, head) == 0);
	CHECK(text_equal(before->data + before->len - tail, found + strlen(spelled)));
	CHECK(!strchr(WHITESPACE, before->data[head]));
	CHECK(!strchr(WHITESPACE, before->data[before->len - tail - 1]));
	buf_printf(alone, "%s%.*s%s", e->before_value, (int)(before->len - head - tail),
		   before->data + head, e->after_value);
	json_object *again = NULL;

	CHECK(e->syntax->get(t, alone, (const char *[]){ "v", NULL }, &again));
	CHECK(json_object_equal(again, old));
}

static void check_remove(struct task *t, const struct editor *e, const struct buf *before,
			 const char *const *path)
{
	struct buf *after = copy_of(t, before);
	json_object *left = NULL;

	if (!e->syntax->remove(t, after, path)) {
		CHECK(was_refused(t) && same_bytes(before, after));
		return;
	}
	CHECK(e->syntax->get(t, after, path, &left) && !left);
	CHECK(holds_in_order(before, after));
	check_rest_is_kept(t, e, before, after, path);
	struct buf *again = copy_of(t, after);

	CHECK(e->syntax->remove(t, again, path) && same_bytes(after, again));
}

static void check_set(struct task *t, const struct editor *e, const struct buf *before,
		      const char *const *path, json_object *value)
{
	struct buf *after = copy_of(t, before);
	json_object *old = NULL, *new = NULL;

	if (!e->syntax->set(t, after, path, value)) {
		CHECK(was_refused(t) && same_bytes(before, after));
		return;
	}
	CHECK(e->syntax->get(t, before, path, &old) && e->syntax->get(t, after, path, &new));
	CHECK(json_object_equal(new, value));
	check_rest_is_kept(t, e, before, after, path);
	if (json_object_equal(old, value))
		CHECK(same_bytes(before, after));
	else if (old)
		check_replacement(t, e, before, path, old);
	else /* though a null gives way */
		CHECK(holds_in_order(after, before) || strstr(buf_str(before), "null"));
	struct buf *again = copy_of(t, after);

	CHECK(e->syntax->set(t, again, path, value) && same_bytes(after, again));
	check_remove(t, e, after, path);
}

static json_object *make_value(struct task *t, struct input *in)
{
	const size_t shape = input_pick(in, 3);
	const char *text = input_line(t, in);
	json_object *entry = task_object(t);

	put_string(entry, "command", text);
	push_string(put_array(entry, "args"), text);
	put_string(put_object(entry, "env"), text, "v");
	return shape == 2 ? entry : get(entry, shape == 1 ? "args" : "command");
}

void edit_check(struct task *t, struct input *in, const struct editor *editor)
{
	static const char *const paths[][5] = {
		{ "s" }, { "s", "e" }, { "s", "e", "k" }, { "s", "e", "k", "a b" }
	};
	const char *const *path = paths[input_pick(in, COUNT_OF(paths))];
	struct buf *text = fuzz_buf(t);
	json_object *value = make_value(t, in);

	buf_add(text, in->data, in->len);
	if (strstr(buf_str(text), "no input has"))
		return;
	check_set(t, editor, text, path, value);
	check_remove(t, editor, text, path);
}
