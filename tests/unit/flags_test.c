#include "tests/unit/unit.h"

#include "ipc/args_sql.h"
#include "supervisor/front/flags.h"

static void check_refused(const char *first, const char *second, const char *message)
{
	AUTO_TASK struct task t = task_new();
	char *argv[] = { task_strdup(&t, first), task_strdup(&t, second), NULL };
	struct flags flags;

	assert_false(flags_parse(&t, &(struct console){ .argc = 2, .argv = argv }, 0,
				 &run_sql_params, "sql", &flags));
	assert_string_equal(t.error.message, message);
}

TEST(no_argument_is_repaired)
{
	check_refused("--json", "select 'caf\xe9'", "argument 1 is not UTF-8");
	check_refused("--sql", "select 'caf\xe9'", "argument 1 is not UTF-8");
}

TEST_MAIN(cmocka_unit_test(no_argument_is_repaired))
