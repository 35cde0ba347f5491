#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "supervisor/front/call/caller.h"
#include "supervisor/front/call/operations.h"

#define HOUR_MS INT64_C(3600000)

static void become(int number)
{
	struct caller caller = { 0 };

	snprintf(caller.name, sizeof(caller.name), "caller-%d", number);
	caller_become(&caller);
}

static enum error_code try_begin(struct operation_id *id)
{
	AUTO_TASK struct task t = task_new();

	return operation_begin(&t, "run_sql", 0, id) ? E_NONE : t.error.code;
}

static enum error_code try_read(struct operation_id id, int64_t at_ms)
{
	AUTO_TASK struct task t = task_new();
	struct operation_status status;

	return operation_read(&t, id.text, at_ms, &status) ? E_NONE : t.error.code;
}

/* Runs an operation whose envelope has so many bytes. */
static struct operation_id run(size_t bytes)
{
	struct operation_id id;

	assert_int_equal(try_begin(&id), E_NONE);
	operation_end(id.text, OPERATION_SUCCEEDED, memset(xcalloc(bytes + 1, 1), '1', bytes), 0);
	return id;
}

TEST(a_result_is_kept_for_an_hour_from_its_end)
{
	struct operation_id id;

	assert_int_equal(try_begin(&id), E_NONE);
	assert_int_equal(try_read(id, 5 * HOUR_MS), E_NONE);
	operation_end(id.text, OPERATION_FAILED, xstrdup("{}"), 5 * HOUR_MS);
	assert_int_equal(try_read(id, 6 * HOUR_MS - 1), E_NONE);
	assert_int_equal(try_read(id, 6 * HOUR_MS), E_OPERATION_EXPIRED);
	id.text[31] ^= 1;
	assert_int_equal(try_read(id, 6 * HOUR_MS), E_OPERATION_NOT_FOUND);
}

TEST(a_caller_keeps_its_last_hundred_and_no_other_learns_of_them)
{
	become(1);
	const struct operation_id others = run(2);

	become(2);
	const struct operation_id first = run(2), second = run(2);

	for (int i = 2; i < 100; i++)
		run(2);
	assert_int_equal(try_read(first, 0), E_NONE);
	run(2);
	assert_int_equal(try_read(first, 0), E_OPERATION_EXPIRED);
	assert_int_equal(try_read(second, 0), E_NONE);
	assert_int_equal(try_read(others, 0), E_OPERATION_NOT_FOUND);
	become(1);
	assert_int_equal(try_read(others, 0), E_NONE);
	assert_int_equal(try_read(first, 0), E_OPERATION_NOT_FOUND);
	assert_int_equal(try_read(second, 0), E_OPERATION_NOT_FOUND);
}

TEST(large_results_push_out_the_oldest)
{
	become(0);
	const struct operation_id small = run(2), large = run(MIB(33));

	assert_int_equal(try_read(small, 0), E_OPERATION_EXPIRED);
	for (int i = 1; i <= 3; i++) {
		become(0);
		assert_int_equal(try_read(large, 0), E_NONE);
		become(i);
		run(MIB(33));
	}
	become(0);
	assert_int_equal(try_read(large, 0), E_OPERATION_EXPIRED);
}

TEST(running_operations_are_limited)
{
	struct operation_id id, unused;

	for (int caller = 0; caller < 4; caller++) {
		become(caller);
		for (int i = 0; i < 8; i++)
			assert_int_equal(try_begin(&id), E_NONE);
		assert_int_equal(try_begin(&unused), E_SERVER_BUSY);
	}
	become(4);
	assert_int_equal(try_begin(&unused), E_SERVER_BUSY);
	become(3);
	operation_end(id.text, OPERATION_SUCCEEDED, xstrdup("{}"), 0);
	become(4);
	assert_int_equal(try_begin(&unused), E_NONE);
}

TEST(progress_is_cut_between_characters)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf message = { 0 };
	struct operation_status status;
	struct operation_id id;

	for (int i = 0; i < 200; i++)
		buf_add_str(&message, "\xc3\xa9");
	assert_int_equal(try_begin(&id), E_NONE);
	operation_note_progress(id.text, message.data);
	assert_true(operation_watch(id.text, 0, -1, NO_DEADLINE));
	assert_true(operation_read(&t, id.text, 0, &status));
	assert_int_equal(status.steps, 1);
	assert_int_equal(strlen(status.progress), 254);
}

TEST_MAIN(cmocka_unit_test(a_result_is_kept_for_an_hour_from_its_end),
	  cmocka_unit_test(a_caller_keeps_its_last_hundred_and_no_other_learns_of_them),
	  cmocka_unit_test(large_results_push_out_the_oldest),
	  cmocka_unit_test(running_operations_are_limited),
	  cmocka_unit_test(progress_is_cut_between_characters))
