#include "ipc/sql/query_list.h"

#include "ipc/base/redact.h"
#include "ipc/sql/query_shape.h"

struct query_list query_list_new(struct task *t, json_object *out)
{
	put_array(out, "queries");
	put_int(out, "hidden", 0);
	put_int(out, "skipped", 0);
	return (struct query_list){ out, task_object(t) };
}

static void increase(json_object *object, const char *key, int64_t amount)
{
	put_int(object, key, get_int(object, key) + amount);
}

void query_list_add(struct query_list *list, const char *sql, const char *path, int64_t calls,
		    int64_t rows)
{
	AUTO_BUF struct buf shape = { 0 };
	json_object *queries = get(list->out, "queries");
	const enum query_shape kind = sql ? query_shape(&shape, sql) : SHAPE_UNREADABLE;

	if (kind == SHAPE_OTHER)
		return;
	AUTO_FREE char *key = xasprintf("%s\n%s", path ? path : "", buf_str(&shape));
	json_object *query = get(list->by_text, key);

	if (kind == SHAPE_UNREADABLE ||
	    (!query && (json_count(queries) >= QUERY_LIST_MAX_QUERIES ||
			list->bytes + shape.len > QUERY_LIST_MAX_BYTES))) {
		increase(list->out, sql ? "skipped" : "hidden", 1);
		return;
	}
	if (!query) {
		put(list->by_text, key, json_object_get(query = push_object(queries)));
		put(query, "sql",
		    json_new_redacted(buf_str(&shape))); /* a quoted name can hold a URL */
		put_string(query, "path", path);
		list->bytes += shape.len;
	}
	increase(query, "calls", calls);
	increase(query, "rows", rows);
}
