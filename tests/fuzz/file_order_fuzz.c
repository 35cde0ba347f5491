/* The order of migration files is a total one. Input: three names, one on each line. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#include "ipc/sql/file_order.h"

static int order(const char *a, const char *b)
{
	const int result = file_order_compare(a, b);

	return (result > 0) - (result < 0);
}

void fuzz(struct task *t, struct input *in)
{
	char *rest = task_printf(t, "%.*s\n\n", (int)in->len, in->data);
	const char *a = strsep(&rest, "\n"), *b = strsep(&rest, "\n"), *c = strsep(&rest, "\n");

	CHECK(order(a, b) == -order(b, a));
	CHECK((order(a, b) == 0) == (strcmp(a, b) == 0));
	CHECK(order(a, b) != order(b, c) || order(a, c) == order(a, b));
	CHECK(!file_order_is_undo(a, (const char *const[]){ NULL }) ||
	      file_order_is_undo(a, (const char *const[]){ b, c, NULL }));
}
