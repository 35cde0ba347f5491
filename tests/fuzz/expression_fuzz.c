/* Any text can be taken apart as a CHECK or a pattern. Input: a column on one line, then the text.
 */
#include "tests/fuzz/fuzz.h"

#include "workers/sql/generate/expression.h"
#include "workers/sql/generate/pattern.h"

void fuzz(struct task *t, struct input *in)
{
	const char *column = task_printf(t, "c%s", input_line(t, in)), *sql = input_text(t, in);
	const char *other = expression_compared_with(t, sql, column);
	json_object *conditions = task_array(t);

	expression_conditions(t, sql, conditions);
	expression_constants(t, sql, task_array(t));
	CHECK(json_count(conditions) > 0);
	CHECK(text_equal(expression_replace(t, sql, column, column), sql));
	CHECK(strstr(sql, expression_unwrap(t, sql)));
	CHECK(!other || !expression_reads(other, column));
	for (int repeats = 1; repeats <= 6; repeats += 5) {
		const json_object *sets = pattern_example(
			t, repeats > 1 ? sql : pattern_from_like(t, sql), repeats, 1);

		CHECK(json_count(sets) <= PATTERN_MAX_LEN);
		for (size_t i = 0; i < json_count(sets); i++)
			CHECK(json_string_at(sets, i)[0]);
	}
}
