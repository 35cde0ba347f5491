#include "workers/sql/schema/bookkeeping.h"

#include <string.h>

#include "ipc/base/text.h"
#include "workers/pg/history.h"

bool bookkeeping_table(const json_object *extra_names, const char *schema, const char *name)
{
	AUTO_FREE char *full = xasprintf("%s.%s", schema ? schema : "", name);

	return history_table(schema, name) || json_has_string(extra_names, name) ||
	       json_has_string(extra_names, full);
}

bool bookkeeping_always_read(const char *key)
{
	/* Django keeps a few rows for each model in these. */
	static const char *const names[] = { ".auth_permission", ".django_content_type", NULL };

	return text_in(strrchr(key, '.'), names);
}

/* Postgres names a column's sequence after its table. */
static bool is_bookkeeping_sequence(const json_object *extra_names, const struct object *sequence)
{
	for (const char *end = sequence->name; (end = strchr(end + 1, '_'));) {
		AUTO_FREE char *table = xstrndup(sequence->name, (size_t)(end - sequence->name));

		if (bookkeeping_table(extra_names, sequence->schema, table))
			return true;
	}
	return false;
}

static bool is_bookkeeping_part(const json_object *extra_names, const struct object *o)
{
	const struct object *table = object_is_relation(o->parent) ? o->parent : o;

	if (object_is(o, "sequence"))
		return object_value(o, "ownedBy") && is_bookkeeping_sequence(extra_names, o);
	return object_is_relation(table) &&
	       bookkeeping_table(extra_names, table->schema, table->name);
}

bool bookkeeping_object(const json_object *extra_names, const struct object *o)
{
	if (!object_is(o, "schema"))
		return is_bookkeeping_part(extra_names, o);
	for (const struct object *child = o->first_child; child; child = child->next_sibling)
		if (!is_bookkeeping_part(extra_names, child))
			return false;
	return o->first_child && !o->match;
}
