/* The parts of generate_rows that need no server. */
#include "tests/unit/unit.h"

#include "workers/sql/generate/expression.h"
#include "workers/sql/generate/names.h"
#include "workers/sql/generate/pattern.h"

/* Returns the example that has the first allowed character at each place. */
static const char *example(struct task *t, const char *regex, int repeats, int branch)
{
	const json_object *sets = pattern_example(t, regex, repeats, branch);
	char *text = task_alloc(t, json_count(sets) + 1, 1);

	for (size_t i = 0; i < json_count(sets); i++)
		text[i] = json_string_at(sets, i)[0];
	return text;
}

TEST(a_pattern_gives_text_that_matches)
{
	AUTO_TASK struct task t = task_new();

	assert_string_equal(example(&t, "^[A-Z]{2}-\\d{2,4}$", 6, 0), "AA-0000");
	assert_string_equal(example(&t, "^[^@\\s]+@x(\\.[[:lower:]]+)?$", 1, 0), "a@x");
	assert_string_equal(example(&t, "(?i)^(?:one|two|three)[]_]$", 1, 1), "two_");
	assert_string_equal(example(&t, "one|two", 1, 5), "two");
	assert_string_equal(example(&t, pattern_from_like(&t, "a.\\_%z_"), 2, 0), "a._aaza");
	assert_int_equal(strlen(example(&t, "((x{999}){999}){999}", 1, 0)), PATTERN_MAX_LEN);
}

TEST(a_check_is_taken_apart_outside_its_strings)
{
	AUTO_TASK struct task t = task_new();
	const char *sql = "(((date)::text = 'it''s) OR date'::text) OR ((n > 1.5) AND (x)::date))";
	json_object *conditions = task_array(&t), *constants = task_array(&t);

	expression_conditions(&t, sql, conditions);
	expression_constants(&t, sql, constants);
	assert_string_equal(
		json_text(conditions),
		"[\"(date)::text = 'it''s) OR date'::text\",\"n > 1.5\",\"(x)::date\"]");
	assert_string_equal(json_text(constants), "[\"it's) OR date\",\"1.5\"]");
	assert_string_equal(expression_replace(&t, "date(date)::date || 'date'", "date", "d"),
			    "date(d)::date || 'date'");
	assert_string_equal(expression_compared_with(&t, "(a + b) <= total", "total"), "(a + b)");
	assert_null(expression_compared_with(&t, "a = lower(a)", "a"));
}

TEST(a_name_is_read_by_its_words_and_the_last_counts_most)
{
	assert_non_null(strstr(names_template(FAMILY_TEXT, "t", "billingEmail"), "@example.com"));
	assert_non_null(strstr(names_template(FAMILY_TEXT, "t", "email_status"), "#status"));
	assert_non_null(strstr(names_template(FAMILY_TEXT, "app_users", "name"), "#First"));
	assert_null(strstr(names_template(FAMILY_TEXT, "user_groups", "name"), "#First"));
	assert_null(strstr(names_template(FAMILY_TEXT, "t", "capacity"), "#city"));
	assert_true(names_stage("createdAt") < names_stage("last_modified"));
	assert_true(names_stage("valid_from") < names_stage("valid_to"));
}

TEST_MAIN(cmocka_unit_test(a_pattern_gives_text_that_matches),
	  cmocka_unit_test(a_check_is_taken_apart_outside_its_strings),
	  cmocka_unit_test(a_name_is_read_by_its_words_and_the_last_counts_most))
