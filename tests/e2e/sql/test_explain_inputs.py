"""explain_query plans a statement without its values, and after a setup that is rolled back."""
import pytest

TABLE = "CREATE TABLE t AS SELECT i AS id, i AS k FROM generate_series(1, 5000) i; ANALYZE t"
INDEX = "CREATE INDEX by_k ON t (k)"


def test_an_index_can_be_tried_on_a_generic_plan(db):
    db.sql(TABLE)
    asked = {"sql": "SELECT * FROM t WHERE k = $1 -- a comment", "generic": True}
    assert db.ok("explain_query", **asked)["plan"][0]["Plan"]["Filter"] == "(k = $1)"
    plan = db.ok("explain_query", setupSql=f"{INDEX}; ANALYZE t", **asked)["plan"][0]["Plan"]
    assert (plan["Index Name"], plan["Index Cond"]) == ("by_k", "(k = $1)")
    assert db.value("SELECT to_regclass('by_k')") is None
    for sql in ("DELETE FROM t WHERE k = ANY ($1) AND id > $2", "TABLE t"):
        assert db.ok("explain_query", sql=sql, generic=True)["summary"]["relations"] == ["t"]
    error = db.error("explain_query", sql="SELECT no FROM t WHERE k = $1", generic=True)
    assert error["code"] == "undefined_column"
    for clash in ({"analyze": True}, {"params": [1]}):
        assert db.error("explain_query", **asked, **clash)["code"] == "invalid_arguments"


def test_a_generic_plan_keeps_the_partitions_that_a_value_could_need(db):
    db.sql("CREATE TABLE p (k int) PARTITION BY LIST (k); "
           "CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); "
           "CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)")
    result = db.ok("explain_query", sql="SELECT * FROM p WHERE k = $1", generic=True)
    assert result["summary"]["relations"] == ["p1", "p2"]


def test_analyze_sees_the_setup(db):
    setup = "CREATE TABLE t (k int); COPY t FROM stdin;\n1\n2\n\\.\nSELECT * FROM t"
    result = db.ok("explain_query", sql="TABLE t", setupSql=setup, analyze=True)
    assert result["summary"]["actualRows"] == 2
    assert db.value("SELECT to_regclass('t')") is None


def test_no_setup_outlasts_the_call(db):
    db.sql(TABLE)
    for ending, said in [
            ("COMMIT", "transaction control"), ("END", "transaction control"),
            ("PREPARE TRANSACTION 'x'", "transaction control"), ("\\q", "psql command"),
            ("DO $$BEGIN COMMIT; END$$", "transaction termination"), ("SELEC", "syntax error"),
            ("CREATE INDEX CONCURRENTLY ON t (k)", "transaction block")]:
        error = db.error("explain_query", sql="TABLE t", setupSql=f"DELETE FROM t; {ending}")
        assert error["message"].startswith("statement 2 of setupSql") and said in error["message"]
    assert db.value("SELECT count(*)::int FROM t") == 5000


def test_an_index_that_the_planner_would_ignore_is_an_error(db):
    db.sql("CREATE TABLE t (k int); INSERT INTO t VALUES (1)")
    error = db.error("explain_query", sql="TABLE t", setupSql=f"UPDATE t SET k = 2; {INDEX}")
    assert "cannot use by_k" in error["message"]


@pytest.mark.slow
def test_the_setup_runs_as_the_owner_and_the_statement_as_the_role(mcp):
    with mcp.sandbox(superuser=True) as box:
        asked = {"sql": "TABLE t", "role": "anon"}
        setup = "CREATE ROLE anon; CREATE TABLE t ()"
        assert box.error("explain_query", setupSql=setup, **asked)["sqlstate"] == "42501"
        box.ok("explain_query", setupSql=f"{setup}; GRANT SELECT ON t TO anon", **asked)


def test_a_source_takes_generic_but_no_setup_or_capture(home, server):
    server.sql("CREATE ROLE planner LOGIN PASSWORD 'planner-secret'")
    try:
        url = server.url("planner", "planner-secret")
        with home.mcp(env={"PGSANDBOX_SOURCE_STAGING_URL": url}) as mcp:
            asked = {"source": "staging", "sql": "SELECT FROM pg_class WHERE relpages = $1"}
            assert mcp.ok("explain_query", generic=True, **asked)["summary"]["nodeCount"] == 1
            error = mcp.error("explain_query", setupSql="SELECT", **asked)
            assert error["code"] == "readonly_violation"
            assert "source" in mcp.error("run_sql", capture=["rows"], **asked)["message"]
    finally:
        server.sql("DROP ROLE planner")
