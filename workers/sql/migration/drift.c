#include "workers/sql/migration/drift.h"

#include "workers/sql/migration/bookkeeping.h"
#include "workers/sql/schema/compare.h"

enum {
	MAX_NAMED = 8
};

struct listing {
	const json_object *bookkeeping;
	struct buf text;
	size_t count;
};

static void add(struct listing *l, const struct object *o, const char *how)
{
	const bool follows = !o->match && object_is_relation(o->parent) && !o->parent->match;

	if (!follows && !bookkeeping_object(l->bookkeeping, o) && l->count++ < MAX_NAMED)
		buf_printf(&l->text, "%s%s %s %s", l->count > 1 ? "; " : "", o->kind, o->key, how);
}

struct drift drift_between(struct task *t, const json_object *bookkeeping,
			   const struct model *wanted, const struct model *found)
{
	struct listing l = { bookkeeping };
	struct drift drift = { NULL, false };

	compare_match(wanted, found, false);
	for (size_t i = 0; i < wanted->count; i++)
		if (!wanted->by_key[i]->match)
			add(&l, wanted->by_key[i], "is missing");
	for (size_t i = 0; i < found->count; i++) {
		const struct object *o = found->by_key[i];
		const bool is_table = object_is(o, "table") || object_is(o, "partitioned_table");

		if (!o->match)
			add(&l, o, "is extra");
		else if (compare_differs_beyond(o, is_table ? "columnOrder" : NULL))
			add(&l, o, "differs");
		drift.columns_moved |= o->match && is_table && compare_attribute(o, "columnOrder");
	}
	if (l.count > MAX_NAMED)
		buf_printf(&l.text, "; and %zu more", l.count - MAX_NAMED);
	drift.differences = l.count > 0 ? task_strdup(t, l.text.data) : NULL;
	buf_free(&l.text);
	return drift;
}
