"""The hint for a common mistake names the next step."""
import pytest

from support.harness import Server

SCHEMA = """
CREATE TABLE "Ab" ("userId" int, plain int);
CREATE VIEW "Recent" AS SELECT;
CREATE TABLE lower_case ();
CREATE SCHEMA "Sales";
CREATE TABLE "Sales".deals ();
CREATE SEQUENCE "Seq";
CREATE SCHEMA app;
CREATE TABLE app.orders ();
CREATE FUNCTION app.one() RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE TYPE "Role" AS ENUM ();
CREATE FUNCTION "getOne"() RETURNS int LANGUAGE sql AS 'SELECT 1';
"""


@pytest.fixture(scope="module")
def box(shared_home):
    with shared_home.mcp() as mcp, mcp.sandbox() as made:
        made.sql(SCHEMA)
        yield made


@pytest.mark.sampled(6)
@pytest.mark.parametrize("readonly", [False, True])
@pytest.mark.parametrize("sql, meant", [
    ("select * from Ab", 'the table "Ab"? Postgres folds'),
    ('select * from public."AB"', 'the table "Ab"?'),
    ("select nextval('Seq')", 'the sequence "Seq"? Postgres folds'),
    ("select 'public.Ab'::regclass", 'the table "Ab"? Postgres folds'),
    ("select 'Role'::regtype", 'the type "Role"?'),
    ("table recent", 'the view "Recent"?'),
    ('table "Lower_Case"', "the table lower_case?"),
    ('select userId from "Ab"', 'the column "userId"?'),
    ('select a.userId from "Ab" a', 'the column "userId"?'),
    ('select Ab.plain from "Ab"', 'the table "Ab"?'),
    ("table Sales.deals", 'the schema "Sales"?'),
    ("select Sales.f()", 'the schema "Sales"?'),
    ("select null::Role", 'the type "Role"?'),
    ("select getOne()", 'the function "getOne"?'),
    ("table orders", "the table app.orders? Its schema is not on the search path."),
    ('select Total from (select 1 as "Total") t', '"Total"? Postgres folds'),
])
def test_a_name_that_is_nearly_right(box, sql, meant, readonly):
    assert box.sql_error(sql, readonly=readonly)["hint"].startswith(f"Did you mean {meant}")


@pytest.mark.parametrize("sql", [
    "table absent", 'select absent from "Ab"', "select app.one(1)", "select userid from lower_case",
    """select name from lower_case where '{"Name": 1}' = ''""", 'select "getOne"(1)'])
def test_nothing_is_made_up(box, sql):
    assert "Did you mean" not in box.sql_error(sql)["hint"]


def test_a_failed_transaction_still_gets_its_hint_and_commits_nothing(box):
    envelope = box.call("run_sql", sql='BEGIN; CREATE TABLE "New" (); DROP TABLE New; COMMIT')
    assert envelope["errors"][0]["hint"].startswith('Did you mean "New"?')
    assert "was rolled back" in envelope["warnings"][0]
    assert box.value("""SELECT to_regclass('"New"')""") is None
    assert '"userId"' in box.sql_error('BEGIN; INSERT INTO "Ab" (userId) VALUES (1)')["hint"]


def test_a_plan_and_a_source_get_the_same_hints(box, home):
    assert '"Ab"' in box.error("explain_query", sql="table Ab")["hint"]
    assert "in params" in box.error("explain_query", sql="select $1::int")["hint"]
    home.env["PGSANDBOX_SOURCE_APP_URL"] = box.url()
    assert '"Ab"' in home.error("run_sql", source="app", sql="table Ab")["hint"]


@pytest.mark.sampled(3)
@pytest.mark.parametrize("sql, params, hint", [
    ("select $1::int", None, "Pass the values of $1"),
    ("select $2::int", [], "Pass the values of $1"),
    ("select $1 + $2", None, "Pass the values of $1"),
    ("select $1::int, $2::int", [1], "in params, which has 1"),
    ("select 1", [1, 2], "in params, which has 2"),
    ('select * from "Ab" where plain = ?', [1], "The placeholders are $1"),
    ("set app.tenant = $1", [1], "Write the values into this statement"),
    ("create view v as select $1::int", [1], "Write the values into this statement"),
    ("select '$1'::int", None, "Act on the server's message"),
])
def test_parameters(box, sql, params, hint):
    assert hint in box.sql_error(sql, **({} if params is None else {"params": params}))["hint"]


@pytest.mark.slow
def test_a_bad_byte_in_a_sql_ascii_source(home):
    with Server() as server:
        server.sql("CREATE ROLE reader LOGIN PASSWORD 'secret'")
        server.sql("CREATE DATABASE old ENCODING 'SQL_ASCII' TEMPLATE template0")
        server.sql(r"""CREATE TABLE t AS SELECT E'caf\xe9'::text AS x; GRANT SELECT ON t TO reader;
                       COMMENT ON TABLE t IS E'caf\xe9'""", dbname="old")
        home.env["PGSANDBOX_SOURCE_OLD_URL"] = server.url("reader", "secret", "old")
        assert "SQL_ASCII" in home.error("describe_table", source="old", table="t")["hint"]
        hint = home.error("run_sql", source="old", sql="TABLE t")["hint"]
        recipe = hint.partition("Latin-1, ")[2].rstrip(".")
        assert home.ok("run_sql", source="old", sql=f"SELECT {recipe} AS x FROM t")["rows"] \
            == [{"x": "café"}]
