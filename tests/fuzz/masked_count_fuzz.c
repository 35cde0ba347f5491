/*
 * A condition that a masked source counts has no constant, operator or call, and no name but its
 * column's, also as the splitter reads it. Input: the condition's `where`.
 */
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "ipc/sql/split.h"
#include "workers/sql/production/masked_count.h"

void fuzz(struct task *t, struct input *in)
{
	static const char *const words_of_ours[] = { "t", "is", "not", "null", "and", "or", NULL };
	json_object *columns = task_array(t);
	struct condition c = { .kind = "rows",
			       .columns = { columns },
			       .aliases = { columns },
			       .where = input_text(t, in) };

	push_string(columns, "id");
	push_string(columns, "a\"b");
	if (!masked_count_rewrite(t, &c))
		return;
	struct splitter words = split_begin(c.where, strlen(c.where));

	CHECK(strspn(c.where, " ().\"abdit"
			      "ADILNORSTU") == strlen(c.where));
	for (struct word word; split_next_word(&words, true, &word);)
		CHECK(word.quoted ? word.after_dot &&
					    json_has_string(columns,
							    task_own(t, word_name(&word), free)) &&
					    !word.before_parenthesis
				  : text_in(word.text, words_of_ours));
}
