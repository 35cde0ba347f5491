"""Reading a database that is not a sandbox."""
import json
import os
import signal
import subprocess

import pytest

from support import kernel
from support.harness import Server, on_terminal, wait_until
from support.marker import MARKER, pieces, unless_sanitized
from support.profiles import configure_sources

# The role and the database have names that occur in the schema, as real ones do.
SCHEMA = """
CREATE EXTENSION citext;
CREATE SCHEMA app;
CREATE TYPE app.mood AS ENUM ('happy', 'reader');
CREATE TABLE readers (id serial PRIMARY KEY, name citext NOT NULL, mood app.mood);
CREATE INDEX apples ON readers (name);
CREATE VIEW app.names AS SELECT name FROM readers;
CREATE FUNCTION app.persist() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    PERFORM set_config('statement_timeout', '0', false),
            set_config('client_connection_check_interval', '0', false)
    WHERE current_setting('server_version_num')::int >= 140000;
    LOOP BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN END; END LOOP;
END $$;
"""
ACCESS = """
INSERT INTO readers (name) VALUES ('Ada'), ('Grace');
GRANT USAGE ON SCHEMA app, public TO reader;
GRANT ALL ON ALL TABLES IN SCHEMA public, app TO reader;
GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO reader;
GRANT CREATE ON SCHEMA public TO reader;
GRANT EXECUTE ON FUNCTION citext_eq TO reader;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader;
"""
SLEEP = "SELECT pg_sleep(600)"
PERSIST = "SELECT app.persist()"
READS = [("run_sql", {"sql": "SELECT 1"}), ("explain_query", {"sql": "SELECT 1"}),
         ("describe_schema", {}), ("list_tables", {}), ("describe_table", {"table": "readers"}),
         ("schema_digest", {}), ("list_databases", {})]


@pytest.fixture(scope="module")
def staging():
    """Its role `reader` may write, so that only pgsandbox stands in the way."""
    with Server() as made:
        made.sql(f"CREATE ROLE reader LOGIN PASSWORD '{MARKER}'")
        made.sql("CREATE DATABASE app")
        made.sql("CREATE DATABASE closed")
        made.sql("REVOKE ALL ON DATABASE closed FROM PUBLIC")
        made.sql(SCHEMA + ACCESS, dbname="app")
        made.reader = made.url("reader", MARKER, "app")
        made.env = {"PGSANDBOX_SOURCE_STAGING_URL": made.reader}
        yield made


@pytest.fixture(scope="module")
def agent(shared_home, staging):
    with shared_home.mcp(env=staging.env) as made:
        yield made


@pytest.fixture(params=["mcp", "cli"])
def tools(request, agent, home, staging):
    home.env.update(staging.env)
    return agent if request.param == "mcp" else home


def backends(server, condition="true"):
    return server.sql(f"SELECT pid FROM pg_stat_activity WHERE usename = 'reader' AND {condition}")


def wait_for_sleep(server):
    wait_until(lambda: backends(server, "wait_event = 'PgSleep'"), "the query runs")


def wait_for_none(server):
    wait_until(lambda: not backends(server), "the source has no session of ours")


@pytest.mark.sampled(1)
def test_each_tool_names_the_source_and_starts_no_cluster(tools, home, staging):
    results = {tool: tools.ok(tool, source="Staging", **more) for tool, more in READS}
    for result in results.values():
        assert (result["source"], result["databaseName"]) == ("staging", "app")
        assert "databaseId" not in json.dumps(result)
    assert [table["name"] for table in results["list_tables"]["tables"]] == ["names", "readers"]
    assert results["describe_table"]["owner"] == "postgres"
    assert tools.ok("run_sql", source="staging", sql="SELECT name FROM readers WHERE id = $1",
                    params=[2])["rows"] == [{"name": "Grace"}]
    assert tools.ok("explain_query", source="staging", sql="TABLE readers",
                    analyze=True)["summary"]["actualRows"] == 2
    assert not list(home.path.rglob("postmaster.pid"))
    wait_for_none(staging)


def test_a_session_is_never_kept(agent):
    pids = {agent.ok("run_sql", source="staging", sql="SELECT pg_backend_pid() p")["rows"][0]["p"]
            for _ in range(3)}
    assert len(pids) == 3


def test_a_source_stands_alone(tools):
    for key in ("databaseId", "databaseName", "profile", "postgresVersion"):
        error = tools.error("run_sql", source="staging", sql="SELECT 1", **{key: "15"})
        assert error["message"] == f"source cannot be given with {key}"
    for key, value in {"owner": "me", "includeExpired": True, "includeAllVersions": True,
                       "profile": "local"}.items():
        error = tools.error("list_databases", source="staging", **{key: value})
        assert error["code"] == "invalid_arguments" and key in error["message"]
    assert "needs source" in tools.error("list_databases", timeoutSeconds=9)["message"]
    error = tools.error("list_tables", source="prod")
    assert (error["code"], error["sources"]) == ("unknown_source", ["staging"])
    for tool in ("delete_database", "schema_diff", "get_connection_string"):
        assert 'unknown key "source"' in tools.error(tool, source="staging")["message"]


def test_list_databases_gives_the_sizes_that_the_role_may_see(tools, staging):
    app, closed, postgres = tools.ok("list_databases", source="staging")["databases"]
    assert closed == {"databaseName": "closed", "owner": "postgres", "sizeBytes": None,
                      "current": False}
    assert app["current"] and app["sizeBytes"] > 10**6 < postgres["sizeBytes"]


def test_a_terminal_shows_the_sizes(home, staging):
    status, shown = on_terminal(home, "list-databases", "--source", "staging", env=staging.env)
    assert status == 0 and shown.split()[:3] == ["NAME", "OWNER", "SIZE"] and " MB" in shown


@pytest.mark.slow
def test_a_digest_equals_that_of_a_sandbox_with_the_same_schema(agent):
    digest = agent.ok("schema_digest", source="staging")
    with agent.sandbox() as db:
        db.sql(SCHEMA)
        assert db.ok("schema_digest")["checksum"] == digest["checksum"]
        db.sql("GRANT SELECT ON readers TO PUBLIC")
        same = db.call("schema_diff", baseDigest=digest)
        assert not same["result"]["changed"] and "grants are not compared" in same["warnings"][0]
        db.sql("ALTER TABLE readers ADD age int")
        assert [(c["change"], c["key"]) for c in db.ok("schema_diff", baseDigest=digest)["changes"]
                if c["kind"] == "column"] == [("added", "public.readers.age")]
    clone = agent.ok("clone_database", source="staging")["databaseId"]
    try:
        assert agent.ok("schema_digest", databaseId=clone)["checksum"] == digest["checksum"]
    finally:
        agent.ok("delete_database", databaseId=clone)


@pytest.mark.sampled(16)
@pytest.mark.parametrize("sql", [
    "DELETE FROM readers",
    "WITH gone AS (DELETE FROM readers RETURNING 1) SELECT * FROM gone",
    "SELECT * INTO copied FROM readers",
    "SELECT * FROM readers FOR UPDATE",
    "SELECT nextval('readers_id_seq')",
    "EXPLAIN ANALYZE INSERT INTO readers (name) VALUES ('x')",
    "EXPLAIN ANALYZE CREATE TABLE copied AS TABLE readers",
    "EXPLAIN ANALYZE SELECT 1 AS insert INTO copied",
    'EXPLAIN ("analyze") SELECT 1. INTO copied',
    "EXPLAIN (ANALYSE) CREATE MATERIALIZED VIEW copied AS SELECT",
    "COMMIT; DELETE FROM readers",
    "SET TRANSACTION READ WRITE; SELECT nextval('readers_id_seq')",
    "SET transaction_read_only = off; SELECT nextval('readers_id_seq')",
    "RESET transaction_read_only; SELECT nextval('readers_id_seq')",
    "SELECT set_config('transaction_' || 'read_only', NULL, true), nextval('readers_id_seq')",
    "WITH a AS (SELECT) UPDATE pg_settings SET setting = NULL WHERE name ~ '^transaction_read'",
    "DO $$ BEGIN EXECUTE 'RESET transaction_' || 'read_only'; PERFORM nextval('readers_id_seq');"
    " END $$",
    "LOCK readers",
    "ANALYZE readers",
    "NOTIFY all_hands",
    "COPY readers TO PROGRAM 'true'",
    "SELECT lo_create(0)",
    "SELECT pg_advisory_lock(1)",
    'SELECT pg_catalog . "pg_terminate_backend" /* ( */ (0)',
    "SELECT pg_cancel_backend -- a\n /* /* b */ */ (0)",
    "SELECT (0).PG_CANCEL_BACKEND",
    'SELECT n. /**/ "pg_cancel_backend" FROM abs(0) n',
    'SELECT U&"pg\\005fcancel_backend"(0)',
    "SELECT query_to_xml('SELECT pg_cancel' || '_backend(0)', true, true, '')",
    "SELECT pg_logical_emit_message(false, 'a', 'b')",
    "SET standard_conforming_strings = off; SELECT '\\'', pg_cancel_backend(0) --'",
])
def test_nothing_is_written(agent, staging, sql):
    error = agent.error("run_sql", source="staging", sql=sql, readonly=False)
    assert error["code"] == "readonly_violation" and "Leave out readonly" not in error["hint"]
    assert "that is rolled back" not in error["message"]
    assert staging.sql("SELECT count(*), (SELECT last_value FROM readers_id_seq), "
                       "to_regclass('copied') FROM readers", dbname="app") == [(2, 2, None)]


def test_explain_plans_a_write_and_never_runs_it(tools, staging):
    insert = "INSERT INTO readers (name) VALUES ('x')"
    assert tools.ok("explain_query", source="staging", sql=insert)["summary"]["topNode"] \
        == "ModifyTable"
    for sql in (insert, "SELECT nextval('readers_id_seq')", "SELECT pg_cancel_backend(0)",
                "SELECT * INTO copied FROM readers"):
        assert tools.error("explain_query", source="staging", sql=sql,
                           analyze=True)["code"] == "readonly_violation"
    assert staging.sql("SELECT last_value FROM readers_id_seq", dbname="app") == [(2,)]


def test_what_only_reads_is_let_through(agent):
    result = agent.ok("run_sql", source="staging", sql="""
        SET app.tenant = 'pg_advisory_lock(1)'; -- no pg_terminate_backend
        SHOW app.tenant; (SELECT count(*) FROM pg_settings);
        DECLARE c CURSOR FOR SELECT name AS dblink_note FROM readers ORDER BY id; FETCH 1 FROM c""")
    assert result["rows"] == [{"dblink_note": "Ada"}]
    error = agent.error("run_sql", source="staging", sql="TABLE pg_authid")
    assert error["code"] == "permission_denied" and "source's role" in error["hint"]


@pytest.mark.parametrize("sql", [
    'SELECT "create", p.create, p.into FROM (SELECT 1 AS create, 2 AS into) p',
    'EXPLAIN ANALYZE SELECT 1 AS "create", 2 AS "into"',
    "EXPLAIN CREATE TABLE copied AS TABLE readers",
    "WITH crosstab AS (SELECT 1 AS dblink, 2 AS pg_stat_reset_at) SELECT dblink FROM crosstab",
    "SET search_path = dblink, public; TABLE readers",
    """SELECT '<a href="?menu&">', menu&"b" FROM (SELECT 1 menu, 1 b) t""",
    'SELECT context AS "update" FROM pg_settings',
])
def test_a_name_or_a_text_is_not_taken_for_a_write(agent, sql):
    assert agent.ok("run_sql", source="staging", sql=sql)["rows"]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name, powers", [
    ("chief", "SUPERUSER"), ("deputy", "NOINHERIT IN ROLE postgres"),
    ("runner", "IN ROLE pg_execute_server_program"), ("filer", "IN ROLE pg_write_server_files")])
def test_a_superuser_needs_permission(home, staging, name, powers):
    staging.sql(f"CREATE ROLE {name} LOGIN {powers} PASSWORD 'secret'")
    url = staging.url(name, "secret", "app")
    configure_sources(home, {"plain": url, "allowed": {"url": url, "allowSuperuser": True}})
    with home.mcp() as mcp:
        for tool, more in READS:
            error = mcp.error(tool, source="plain", **more)
            assert error["code"] == "source_superuser_refused" and name in error["message"]
        assert mcp.ok("run_sql", source="allowed", sql="SELECT user")["rows"] == [{"user": name}]
        written = staging.path / "written"
        for sql in (f"COPY (SELECT 1) TO '{written}'", f"SELECT lo_export(1, '{written}')"):
            assert mcp.error("run_sql", source="allowed", sql=sql)["code"] == "readonly_violation"
        assert not written.exists()


def test_the_server_is_given_the_time_that_is_left(tools):
    def limit_ms(before="", **more):
        sql = before + "SELECT setting::int FROM pg_settings WHERE name = 'statement_timeout'"
        return tools.ok("run_sql", source="staging", sql=sql, **more)["rows"][0]["setting"]
    assert 0 < limit_ms() <= 5001
    assert 0 < limit_ms("SET statement_timeout = 0;") <= 5001
    assert 5001 < limit_ms(timeoutSeconds=90) <= 90001
    assert limit_ms("SET statement_timeout = '1min';", timeoutSeconds=600) == 60000


@pytest.mark.sampled(1)
@pytest.mark.parametrize("sql", [f"SET statement_timeout = 0; {SLEEP}", PERSIST])
def test_a_timeout_stops_the_statement(agent, staging, sql):
    error = agent.error("run_sql", source="staging", sql=sql, timeoutSeconds=1)
    assert error["code"] == "statement_timeout" and "its 1 s, and was stopped" in error["message"]
    wait_for_none(staging)


@pytest.mark.slow
def test_a_schema_tool_gives_up_on_a_lock(agent, staging):
    with subprocess.Popen(["psql", "-Xq", staging.url(database="app")], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        print("BEGIN; LOCK readers;\n\\echo held", file=holder.stdin, flush=True)
        assert holder.stdout.readline() == "held\n"
        error = agent.error("schema_digest", source="staging", timeoutSeconds=1)
        assert error["code"] == "statement_timeout" and "timeoutSeconds" in error["hint"]
        wait_for_none(staging)


@pytest.mark.parametrize("how", ["cancel", "worker dies"])
def test_a_call_that_ends_early_ends_its_own_backend_only(home, staging, how):
    with home.mcp(env=staging.env) as mcp:
        other = mcp.begin("run_sql", source="staging", sql=SLEEP, timeoutSeconds=600)
        wait_for_sleep(staging)
        bystander, workers = backends(staging), set(mcp.workers("pgsb-sql"))
        call = mcp.begin("run_sql", source="staging", sql=PERSIST, timeoutSeconds=600)
        wait_until(lambda: len(backends(staging, "wait_event = 'PgSleep'")) == 2, "both run")
        if how == "cancel":
            mcp.cancel(call)
        else:
            (worker,) = set(mcp.workers("pgsb-sql")) - workers
            os.kill(worker, signal.SIGKILL)
        wait_until(lambda: backends(staging) == bystander, "only the other call is left")
        mcp.cancel(other)
        wait_for_none(staging)


@unless_sanitized
def test_each_password_stays_where_it_belongs(home, staging):
    admin_password = MARKER[::-1]
    env = {**staging.env,
           "PGSANDBOX_ADMIN_DATABASE_URL": staging.new_admin(password=admin_password),
           "PGSANDBOX_SOURCE_OTHER_URL": staging.url("other", MARKER.swapcase())}
    with home.mcp(env=env, **kernel.readable()) as mcp:
        call = mcp.begin("run_sql", source="staging", sql=SLEEP, timeoutSeconds=600)
        wait_for_sleep(staging)
        own, others = pieces(MARKER), pieces(admin_password) | pieces(MARKER.swapcase())
        for comm, expected in {"pgsb-front": set(), "pgsb-sql": own,
                               "pgsb-admin": own | others}.items():
            assert kernel.memory_holds(mcp.workers(comm)[0], own | others) == expected, comm
        mcp.cancel(call)
        wait_for_none(staging)


def test_a_login_that_fails_is_blamed_on_the_source(home, staging):
    configure_sources(home, {"wrong": staging.url("reader", "mistaken", "app"),
                             "down": f"postgresql://reader@/app?host={staging.path}/none"})
    for name, code in {"wrong": "postgres_auth_failed",
                       "down": "postgres_connection_failed"}.items():
        error = home.error("list_tables", source=name)
        assert error["code"] == code and "source's URL" in error["hint"]
        assert "mistaken" not in json.dumps(error)


def test_the_url_may_come_from_a_variable_and_the_password_from_pgpass(home, staging):
    configure_sources(home, {"eu-west": {"allowWrites": True, "approval": "terminal"},
                             "plain": staging.reader})
    assert "PGSANDBOX_SOURCE_EU_WEST_URL is not set" in home.error("list_profiles")["message"]
    home.env["PGSANDBOX_SOURCE_EU_WEST_URL"] = staging.reader.replace(":" + MARKER, "")
    (home.path / ".pgpass").write_text(f"*:*:*:reader:{MARKER}\n")
    (home.path / ".pgpass").chmod(0o600)
    listed = home.call("list_profiles")
    assert listed["warnings"] == [] and listed["result"]["sources"] == ["eu-west", "plain"]
    assert listed["result"]["sourceDetails"] == [
        {"name": "eu-west", "allowSuperuser": False, "allowWrites": True, "approval": "terminal",
         "masked": False},
        {"name": "plain", "allowSuperuser": False, "allowWrites": False, "approval": "any",
         "masked": False}]
    assert home.error("run_sql", source="eu-west", sql="SELECT nextval('readers_id_seq')")[
        "code"] == "readonly_violation"
    home.env["PGSANDBOX_SOURCE_PLAIN_URL"] = staging.reader
    assert "defined already" in home.error("list_profiles")["message"]


def test_a_file_of_sources_leaves_the_profiles_to_the_environment(home, staging):
    for env in ({}, {"PGSANDBOX_ADMIN_DATABASE_URL": staging.url(),
                     "PGSANDBOX_MAX_TTL_MINUTES": 7}):
        home.env.update(env, PGSANDBOX_CONFIG=None)
        without = home.ok("list_profiles")["profiles"]
        configure_sources(home, {"staging": staging.reader})
        listed = home.ok("list_profiles")
        assert (listed["profiles"], listed["sources"]) == (without, ["staging"])


def test_the_admins_password_is_offered_to_no_source(home, staging):
    configure_sources(home, {"bare": staging.reader.replace(":" + MARKER, "")})
    home.env["PGPASSWORD"] = MARKER
    assert "no password supplied" in home.error("list_tables", source="bare")["message"]


def test_settings_that_are_not_understood_count_the_safe_way(home, staging):
    configure_sources(
        home, [{"name": "odd", "url": staging.reader, "allowWrites": "maybe", "_note": 1,
                "approval": "console"}])
    listed = home.call("list_profiles")
    assert listed["result"]["sourceDetails"] == [
        {"name": "odd", "allowSuperuser": False, "allowWrites": False, "approval": "terminal",
         "masked": False}]
    assert len(listed["warnings"]) == 2
    assert home.call("list_tables", source="odd")["warnings"] == listed["warnings"]


def test_no_write_is_proposed_from_both_halves_of_a_migration(home, staging):
    configure_sources(home, {"staging": {"url": staging.reader, "allowWrites": True}})
    error = home.error("execute_write", source="staging",
                       sql="-- migrate:up\n\n-- migrate:down\nDROP TABLE readers;\n")
    assert error["code"] == "migration_file_unsupported"
