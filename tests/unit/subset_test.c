#include "tests/unit/unit.h"

#include "workers/dump/rows/rows.h"
#include "workers/dump/subset/condition.h"
#include "workers/dump/subset/tid_set.h"

/* Returns the condition without its spaces, or NULL if it is refused. */
static const char *over_kept(struct task *t, const char *where)
{
	json_object *kept = task_array(t);

	push_string(kept, "id");
	push_string(kept, "e");
	push_string(kept, "version");
	push_string(kept, "A\"b");
	char *text = task_strdup(t, condition_over_kept(t, where, "users", kept)), *out = text;

	for (const char *at = text; at && (*out = *at); at++)
		out += *at != ' ';
	return text;
}

TEST(a_condition_over_kept_columns_is_written_anew)
{
	static const char *const cases[][2] = {
		{ "ID>=1.5 AND users . id<>.5", "\"id\">=1.5and\"id\"<>.5" },
		{ "\"A\"\"b\" IN ('it''s', 'email') -- email", "\"A\"\"b\"in('it''s','email')" },
		{ "lower(version::text) /* /* email */ */ ~ '\\'",
		  "lower(\"version\"::text)~'\\'" },
		{ "id = ANY (ARRAY[1, 2])", "\"id\"=any(array[1,2])" },
	};
	AUTO_TASK struct task t = task_new();

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(over_kept(&t, cases[i][0]), cases[i][1]);
}

TEST(nothing_else_can_be_named)
{
	static const char *const cases[] = {
		"email = 'a'",
		"users.email = 'a'",
		"users::text ~ 'a'",
		"users.* IS NULL",
		"(users).email",
		"users.length = 1",
		"id.email",
		"id IN (SELECT 1)",
		"EXISTS (TABLE users)",
		"id IN (VALUES (1))",
		"version() > ''",
		"users.version()",
		"table_to_xml('users')",
		"tableoid = 1",
		"ctid = '(0,1)'",
		"\"Id\" = 1",
		"\"select\"",
		"e'\\'' = email --'",
		"1e'\\''",
		"$$a$$ = 'a'",
		"U&\"\\0069d\"",
		"id = 'a",
		"\"id",
		"\"",
		"id = $1",
		"id;",
		"'users'::regclass",
		"users.",
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_TASK struct task t = task_new();

		assert_string_equal(over_kept(&t, cases[i]) ? cases[i] : "", "");
		assert_int_equal(t.error.code, E_SOURCE_MASKED);
	}
}

TEST(a_condition_stays_within_its_parentheses)
{
	static const char *const refused[] = { "a) OR (b", "(a", "a; b", "a)" };
	AUTO_TASK struct task t = task_new();

	assert_true(condition_check(&t, "(a = ');' OR \")\" = $$;$$) -- )"));
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		assert_false(condition_check(&t, refused[i]));
}

TEST(a_set_holds_each_ctid_once)
{
	const uint64_t count = 5000;
	struct tid_set set = { 0 };

	for (uint64_t i = 0; i < 2 * count; i++)
		assert_int_equal(tid_set_add(&set, i * 7 % count << 35), i < count);
	assert_int_equal(set.tids[1], UINT64_C(7) << 35);
	tid_set_sort(&set);
	assert_int_equal(set.count, count);
	for (uint64_t i = 0; i < count; i++)
		assert_int_equal(set.tids[i], i << 35);
	tid_set_free(&set);
}

static bool reverse(struct task *t, void *context, const char *value, size_t len, struct buf *out,
		    bool *is_null)
{
	(void)t;
	(void)context;
	*is_null = len == 0;
	while (len > 0)
		buf_add_char(out, value[--len]);
	return true;
}

TEST(a_rewriter_sees_values_without_their_escapes)
{
	static const char *const cases[][2] = {
		{ "a\\tb\ta\\tb\\\\c\\n\n", "a\\tb\t\\nc\\\\b\\ta\n" },
		{ "\\N\t\\N\n", "\\N\t\\N\n" },
		{ "\t\n", "\t\\N\n" },
		{ "\tN\\\\\n", "\t\\\\N\n" },
		{ "one\n", NULL },
		{ "1\t2\t3\n", NULL },
		{ "1\t2", NULL },
		{ "", NULL },
	};
	struct rows_column columns[] = { { "kept" },
					 { .generated = true },
					 { .rewrite = reverse } };
	const struct rows_table table = { .columns = columns, .column_count = COUNT_OF(columns) };

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_TASK struct task t = task_new();
		struct rows_line line = { { 0 } };

		assert_int_equal(
			rows_rewrite_line(&t, &table, cases[i][0], strlen(cases[i][0]), &line),
			cases[i][1] != NULL);
		if (cases[i][1])
			assert_string_equal(line.out.data, cases[i][1]);
		rows_line_free(&line);
	}
}

TEST_MAIN(cmocka_unit_test(a_condition_over_kept_columns_is_written_anew),
	  cmocka_unit_test(nothing_else_can_be_named),
	  cmocka_unit_test(a_condition_stays_within_its_parentheses),
	  cmocka_unit_test(a_set_holds_each_ctid_once),
	  cmocka_unit_test(a_rewriter_sees_values_without_their_escapes))
