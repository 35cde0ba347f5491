/*
 * A condition that a masked source takes has no name but a kept column's and SQL's own, also as the
 * splitter reads it, and is taken again. Input: a subset's `where`.
 */
#include "tests/fuzz/fuzz.h"

#include "ipc/sql/split.h"
#include "workers/dump/subset/condition.h"

void fuzz(struct task *t, struct input *in)
{
	static const char *const never[] = { "select", "table", "values", "users", "email", NULL };
	const char *where = input_text(t, in);
	json_object *kept = task_array(t);

	push_string(kept, "id");
	push_string(kept, "e");
	const char *safe =
		condition_check(t, where) ? condition_over_kept(t, where, "users", kept) : NULL;

	if (!safe) {
		CHECK(was_refused(t));
		return;
	}
	struct splitter words = split_begin(safe, strlen(safe));

	for (struct word word; split_next_word(&words, true, &word);) {
		CHECK(word.quoted ? json_has_string(kept, word.text) && !word.before_parenthesis
				  : !text_in(word.text, never));
		CHECK(!word.starts_escaped_name);
	}
	CHECK(condition_check(t, safe) && condition_over_kept(t, safe, "users", kept));
}
