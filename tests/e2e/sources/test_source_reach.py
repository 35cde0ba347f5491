"""What a statement on a source reaches: functions that can write, and tables that hide rows."""
import json

import pytest

from cases import reach
from support.harness import MAJOR, Home, Server

VOLATILE = "CREATE FUNCTION answer() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 42; END';"
FOREIGN = """CREATE EXTENSION postgres_fdw; CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw {};
             CREATE FOREIGN TABLE far () SERVER s {}"""
UNTRUSTED = "CREATE LANGUAGE plpgsqlu HANDLER plpgsql_call_handler;"


@pytest.fixture(scope="module")
def staging():
    with Server() as made:
        made.sql("CREATE ROLE keeper; CREATE ROLE reader LOGIN PASSWORD 'secret'")
        for name in ("outlets", "policies", "scratch"):
            made.sql(f"CREATE DATABASE {name}")
        made.sql(reach.OUTLETS, {"url": made.url(database="outlets")}, dbname="outlets")
        made.sql(reach.POLICIES, dbname="policies")
        made.marks = lambda: made.sql("SELECT count(*) FROM marks", dbname="outlets")[0][0]
        yield made


@pytest.fixture(scope="module")
def agent(staging):
    with Home() as home:
        home.env["PGSANDBOX_CONFIG"] = config = home.path / "config.json"
        config.write_text(json.dumps({"sources": {
            name: {"url": staging.url("reader", "secret", name), "allowWrites": True}
            for name in ("outlets", "policies", "scratch")}}))
        with home.mcp() as made:
            yield made


@pytest.fixture
def scratch(staging):
    """Runs SQL in a source that is empty at first."""
    staging.sql("DROP DATABASE scratch WITH (FORCE)")
    staging.sql("CREATE DATABASE scratch")
    return lambda sql: staging.sql(sql, dbname="scratch")


@pytest.mark.sampled(12)
@pytest.mark.parametrize("sql", reach.ESCAPES)
def test_what_would_write_through_dblink_is_refused(agent, staging, sql):
    reach.check_refused(agent, "outlets", staging.url("reader", "secret", "outlets"),
                        staging.marks, sql)


@pytest.mark.sampled(4)
@pytest.mark.parametrize("sql", reach.HARMLESS)
def test_what_reaches_no_such_function_runs(agent, staging, sql):
    before = staging.marks()
    assert agent.ok("run_sql", source="outlets", sql=sql, timeoutSeconds=60)["rows"]
    assert staging.marks() == before


def test_the_refusal_names_the_function_and_the_way_to_it(agent):
    error = agent.error("run_sql", source="outlets", sql="SELECT 1;\nTABLE outer_view")
    assert error["message"].startswith('public.dblink_exec(text,text), which "outer_view" leads to')
    assert error["line"] == 2 and "STABLE" in error["hint"]


@pytest.mark.skipif(MAJOR < 14, reason="BEGIN ATOMIC came with Postgres 14")
def test_a_parsed_body_is_read_too(agent, staging):
    staging.sql("CREATE FUNCTION parsed() RETURNS int STABLE BEGIN ATOMIC TABLE marking; END",
                dbname="outlets")
    reach.check_refused(agent, "outlets", staging.url("reader", "secret", "outlets"),
                        staging.marks, "SELECT parsed()")


def test_a_plan_runs_no_such_function(agent, staging):
    before = staging.marks()
    assert agent.ok("explain_query", source="outlets", sql="SELECT mark()")["plan"]
    for more in ({"sql": "SELECT mark()", "analyze": True}, {"sql": "SELECT fixed()"}):
        assert agent.error("explain_query", source="outlets", **more)["code"] \
            == "readonly_violation"
    update = "UPDATE plain SET id = {}()"
    assert agent.ok("execute_write", source="outlets", sql=update.format("mark"))["estimatedRows"]
    for name in ("fixed", r'U&"fi\0078ed"'):
        unplanned = agent.ok("execute_write", source="outlets", sql=update.format(name))
        assert unplanned["pendingId"] and "only the syntax" in unplanned["estimateNote"]
    assert staging.marks() == before


@pytest.mark.sampled(2)
@pytest.mark.parametrize("sql, outlet", [
    (FOREIGN.format("", ""), "the foreign table public.far"),
    (FOREIGN.format("OPTIONS (updatable 'false')", "OPTIONS (updatable 'true')"), "public.far"),
    (UNTRUSTED, "the untrusted language plpgsqlu"),
    ("CREATE FUNCTION unheard_of() RETURNS bool LANGUAGE c AS 'autoinc', 'autoinc'",
     "the library autoinc"),
    ("""CREATE FUNCTION export(path text) RETURNS void SECURITY DEFINER LANGUAGE plpgsql AS
        $$ BEGIN EXECUTE format('COPY (SELECT) TO %L', path); END $$""", "public.export(text)"),
])
def test_other_outlets_count_too(agent, scratch, sql, outlet):
    scratch(VOLATILE + sql)
    error = agent.error("run_sql", source="scratch", sql="SELECT answer()")
    assert error["code"] == "readonly_violation" and outlet in error["message"]
    scratch("ALTER FUNCTION answer STABLE")
    assert agent.ok("run_sql", source="scratch", sql="SELECT answer()")["rows"] == [{"answer": 42}]


def test_a_label_does_not_vouch_for_an_untrusted_language(agent, scratch):
    scratch(UNTRUSTED + VOLATILE.replace("plpgsql", "plpgsqlu IMMUTABLE"))
    assert "cannot be checked" in agent.error("run_sql", source="scratch",
                                              sql="SELECT answer()")["message"]


def test_a_source_without_outlets_runs_its_volatile_functions(agent, scratch):
    scratch(VOLATILE + FOREIGN.format("OPTIONS (updatable 'false')", ""))
    for name in ("amcheck btree_gin btree_gist citext cube file_fdw fuzzystrmatch hstore intarray "
                 "lo ltree moddatetime pg_buffercache pg_stat_statements pg_trgm pgcrypto "
                 "pgstattuple tablefunc tsm_system_rows unaccent uuid-ossp").split():
        scratch(f'CREATE EXTENSION "{name}"')
    assert agent.ok("run_sql", source="scratch", sql="SELECT answer()")["rows"] == [{"answer": 42}]


def test_a_statement_with_too_many_names_is_refused(agent):
    sql = "SELECT " + "+".join(f"n{i}" for i in range(50001))
    assert "50000 different names" in agent.error("run_sql", source="outlets", sql=sql,
                                                  timeoutSeconds=60)["message"]


@pytest.mark.sampled(8)
@pytest.mark.parametrize("what, hidden_by", reach.READINGS)
def test_a_table_is_named_if_it_hides_rows(agent, what, hidden_by):
    reach.check_reading(agent, "policies", what, hidden_by)


@pytest.mark.skipif(MAJOR < 15, reason="security_invoker came with Postgres 15")
def test_a_view_may_read_as_its_caller(agent, staging):
    staging.sql("CREATE VIEW callers WITH (security_invoker = on) AS TABLE orders; "
                "CREATE VIEW over_callers AS TABLE callers; GRANT SELECT ON over_callers TO reader",
                dbname="policies")
    reach.check_reading(agent, "policies", "over_callers", "public.orders")


def test_a_script_names_each_table_once_and_keeps_its_settings(agent):
    result = agent.ok("run_sql", source="policies", timeoutSeconds=60, sql="""
        TABLE shut; DECLARE c CURSOR FOR SELECT listed(); FETCH c; TABLE shut;
        SET search_path = other, public; TABLE orders; SHOW search_path""")
    assert result["filteredTables"] == ["public.orders", "public.shut"]
    assert result["rows"] == [{"search_path": "other, public"}]


@pytest.mark.parametrize("analyze", [False, True])
def test_a_plan_names_them_too(agent, analyze):
    envelope = agent.call("explain_query", source="policies", sql="TABLE nested", analyze=analyze)
    assert envelope["result"]["filteredTables"] == ["public.orders"]
    assert "public.orders" in envelope["warnings"][0]
    assert "filteredTables" not in agent.ok("explain_query", source="policies", sql="TABLE open")


def test_a_role_that_bypasses_row_security_is_told_only_of_views(home, staging):
    staging.sql("CREATE ROLE auditor LOGIN BYPASSRLS IN ROLE reader PASSWORD 'secret'")
    home.env["PGSANDBOX_SOURCE_AUDIT_URL"] = staging.url("auditor", "secret", "policies")
    reach.check_reading(home, "audit", "orders", None)
    reach.check_reading(home, "audit", "keepers_orders", "public.orders")
    assert home.ok("run_sql", source="audit", sql="SET ROLE reader; TABLE shut; RESET ROLE")[
        "filteredTables"] == ["public.shut"]
