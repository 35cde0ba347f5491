/* Comparing a branch's files with its base's. Input: names, one on each line. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#include "ipc/sql/file_order.h"
#include "supervisor/front/tools/migration/changes.h"

void fuzz(struct task *t, struct input *in)
{
	json_object *some = task_object(t), *all = put_object(some, "all"), *none = task_object(t);
	char *rest = task_printf(t, "%.*s", (int)in->len, in->data);

	for (const char *name; (name = strsep(&rest, "\n"));) {
		json_object *file = put_object(all, name);

		put_string(file, "hash", "0");
		put_bool(file, "inFolder", true);
		put_bool(file, "isUndo",
			 file_order_is_undo(basename(name), (const char *const[]){ NULL }));
	}
	const struct changes same = changes_find(t, some, some, true);

	CHECK(json_count(same.added) + json_count(same.altered) == 0 && !same.needs_migrator);
	CHECK(json_count(changes_find(t, none, some, true).added) ==
	      json_count(changes_find(t, some, none, true).altered));
}
