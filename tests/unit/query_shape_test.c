#include "tests/unit/unit.h"

#include "ipc/sql/query_list.h"
#include "ipc/sql/query_shape.h"

static void check(const char *sql, const char *expected)
{
	AUTO_BUF struct buf shape = { 0 };

	assert_int_equal(query_shape(&shape, sql), SHAPE_QUERY);
	assert_string_equal(buf_str(&shape), expected);
}

static void check_none(const char *sql, enum query_shape expected)
{
	AUTO_BUF struct buf shape = { 0 };

	assert_int_equal(query_shape(&shape, sql), expected);
	assert_int_equal(shape.len, 0);
}

static void check_sql(const char *shape, const char *expected)
{
	AUTO_BUF struct buf sql = { 0 };

	query_shape_to_sql(&sql, shape);
	assert_string_equal(buf_str(&sql), expected);
}

TEST(keeps_no_value)
{
	check("/* a */ SELECT 'b', E'c\\n', $x$d$x$, X'0e', U&'f', N'g' -- h",
	      "SELECT $1, $2, $3, $4, $5, $6");
	check("select 1.5e3, .5, 0x1F, 1_000, -7, $9, true, a IS NOT FALSE, t2.c3",
	      "select $1, $2, $3, $4, -$5, $6, $7, a IS NOT FALSE, t2.c3");
	check("PREPARE p (int) AS SELECT date'2020-01-01'; SELECT 5", "SELECT date $1");
	check("SELECT a::numeric(10, 2), f(3) FROM t", "SELECT a::numeric , f($1) FROM t");
	check("SELECT 'never closed", "SELECT $1");
}

TEST(keeps_positions)
{
	check("SELECT a, 1 GROUP BY 1, 2 ORDER BY 2 DESC, f(3, 4), 5 = a, 6 LIMIT 7",
	      "SELECT a, $1 GROUP BY 1, 2 ORDER BY 2 DESC, f($2, $3), $4 = a, 6 LIMIT $5");
	check("SELECT a ORDER BY ARRAY[1, 2, 3] UNION SELECT b, 4",
	      "SELECT a ORDER BY ARRAY[$1, $2, $3] UNION SELECT b, $4");
}

TEST(takes_only_queries)
{
	check_none("ALTER ROLE r PASSWORD 'x'", SHAPE_OTHER);
	check_none("SET app.user = ann", SHAPE_OTHER);
	check_none("", SHAPE_OTHER);
	check_none("COPY t FROM stdin", SHAPE_UNREADABLE);
	check_none("SELECT 'it\\'s secret'", SHAPE_UNREADABLE);
}

TEST(makes_sql_that_prepares)
{
	check_sql(
		"SELECT now() - interval $1 day, timestamp with time zone $2 AT TIME ZONE $13",
		"SELECT now() - (NULL::interval ), (NULL::timestamp with time zone ) AT TIME ZONE "
		"(NULL)");
	check_sql("SELECT EXTRACT($1 FROM t.date), t.date $2",
		  "SELECT EXTRACT(epoch FROM t.date), t.date (NULL)");
}

TEST(lists_each_shape_once)
{
	AUTO_TASK struct task t = task_new();
	struct query_list list = query_list_new(&t, t.result);

	query_list_add(&list, "SELECT 1 /* a */", NULL, 2, 2);
	query_list_add(&list, "SELECT $1", NULL, 3, 1);
	query_list_add(&list, "BEGIN", NULL, 1, 0);
	query_list_add(&list, NULL, NULL, 1, 0);
	assert_string_equal(
		json_text(t.result),
		"{\"queries\":[{\"sql\":\"SELECT $1\",\"path\":null,\"calls\":5,\"rows\":3}],"
		"\"hidden\":1,\"skipped\":0}");
	for (int i = 0; i < QUERY_LIST_MAX_QUERIES; i++)
		query_list_add(&list, task_printf(&t, "TABLE t%d", i), NULL, 1, 1);
	assert_int_equal(get_int(t.result, "skipped"), 1);
}

TEST_MAIN(cmocka_unit_test(keeps_no_value), cmocka_unit_test(keeps_positions),
	  cmocka_unit_test(takes_only_queries), cmocka_unit_test(makes_sql_that_prepares),
	  cmocka_unit_test(lists_each_shape_once))
