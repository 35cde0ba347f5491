#include "tests/unit/unit.h"

#include "ipc/sql/plpgsql.h"

/* A declaration as {text}, anything else as [text], and after it >record. */
static void check(const char *body, const char *expected)
{
	AUTO_TASK struct task t = task_new();
	AUTO_BUF struct buf found = { 0 };

	for (const struct piece *piece = plpgsql_pieces(&t, body); piece; piece = piece->next) {
		buf_printf(&found, piece->kind == PIECE_DECLARATION ? "{%s}" : "[%s]", piece->sql);
		if (piece->record)
			buf_printf(&found, ">%s", piece->record);
	}
	assert_string_equal(buf_str(&found), expected);
}

TEST(reads_declarations)
{
	check("#variable_conflict use_column\n<<top>> DECLARE a CONSTANT numeric(4, 1) NOT NULL := "
	      "f(1);"
	      " b t.c%TYPE DEFAULT 2; c ALIAS FOR $1; d NO SCROLL CURSOR (k int, l text) FOR TABLE "
	      "t; "
	      "BEGIN END",
	      "[#variable_conflict use_column][SELECT f(1)]{a numeric(4, 1)}[SELECT 2]{b t.c%TYPE}"
	      "{c ALIAS FOR $1}{d refcursor}{k int}{l text}[TABLE t]");
}

TEST(takes_out_into)
{
	check("DECLARE r RECORD; BEGIN SELECT * INTO STRICT r FROM t -- ;\n; "
	      "INSERT INTO t VALUES (1) RETURNING a, b INTO new.a, x; END",
	      "{r RECORD}[SELECT * FROM t]>r[SELECT new.a][INSERT INTO t VALUES (1) RETURNING a, b "
	      "]");
}

TEST(reads_control_structures)
{
	check("BEGIN IF a > 0 THEN x := 'new'; ELSIF found THEN y[1] = g(); ELSE RETURN NEW; END "
	      "IF; "
	      "FOR i IN 1..n LOOP EXIT WHEN i > 2; END LOOP; FOR a, b IN SELECT t.a FROM t LOOP "
	      "END LOOP; "
	      "CASE k.v WHEN 1 THEN PERFORM h(); END CASE; "
	      "EXCEPTION WHEN others THEN RAISE NOTICE '%', z USING HINT = 'x'; END",
	      "[SELECT a > 0][SELECT coalesce(x, 'new')][SELECT g()]{i int}[SELECT i > 2]"
	      "[SELECT t.a FROM t][SELECT k.v][SELECT h()][SELECT z]");
}

TEST(passes_over_what_cannot_be_planned)
{
	check("BEGIN EXECUTE 'SELECT 1' INTO a; CREATE TABLE t (); RETURN QUERY EXECUTE q; "
	      "CALL p(1); TRUNCATE TABLE a, b CASCADE; REFRESH MATERIALIZED VIEW CONCURRENTLY v; "
	      "END",
	      "[SELECT p(1)][SELECT FROM a, b][SELECT FROM v]");
	check("a.; = 1", "[SELECT a.]");
}

TEST_MAIN(cmocka_unit_test(reads_declarations), cmocka_unit_test(takes_out_into),
	  cmocka_unit_test(reads_control_structures),
	  cmocka_unit_test(passes_over_what_cannot_be_planned))
