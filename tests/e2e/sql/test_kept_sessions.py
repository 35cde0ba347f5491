"""An MCP server uses a connection again, and nothing else shows that it does."""
import os
import signal

import pytest

from support.harness import MAJOR, query, wait_until

pytestmark = pytest.mark.skipif(MAJOR < 15, reason="sessions are kept only from Postgres 15")

PID = "SELECT pg_backend_pid()"
CUSTOM = "SELECT current_setting('app.tenant', true)"
SET_CUSTOM = "set_config('app.tenant', 'a', false)"


@pytest.fixture(scope="module")
def mcp(shared_home):
    with shared_home.mcp() as server:
        yield server


@pytest.fixture
def box(mcp):
    with mcp.sandbox() as made:
        made.sql("CREATE TABLE t (id serial PRIMARY KEY, n int); CREATE EXTENSION pgcrypto; "
                 "CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql "
                 "AS $$ BEGIN NEW.n := 1; UPDATE t SET n = 2.5 WHERE false; RETURN NEW; END $$")
        yield made


def sessions(home, box):
    return home.admin("SELECT application_name FROM pg_stat_activity WHERE usename = %s",
                      [box.name + "_role"])


def test_plain_queries_share_a_connection_and_nothing_else(shared_home, box):
    settings = ("SELECT md5(string_agg(concat(name, setting, source), ' ' ORDER BY name)) "
                "FROM pg_settings")
    fresh, pid = box.value(settings), box.value(PID)
    box.sql("SELECT pg_advisory_lock(1); INSERT INTO t (n) VALUES (1); "
            "UPDATE pg_settings SET setting = '9MB' WHERE name = 'work_mem'; "
            "BEGIN; INSERT INTO t (n) VALUES (2); ROLLBACK")
    assert query(box.url(), "SELECT pg_try_advisory_lock(1), count(*) FROM t") == [(True, 1)]
    assert (box.value(PID), box.value(settings)) == (pid, fresh)
    assert box.value("SELECT n_tup_ins::int FROM pg_stat_user_tables") == 2
    assert box.value("SELECT count(*)::int FROM pg_prepared_statements") == 0
    wait_until(lambda: sessions(shared_home, box) == [("pgsandbox idle",)], "one session is left")
    assert box.sql_error("SELECT lastval()")["sqlstate"] == "55000"


def settle(box):
    """Returns the backend's pid, once its queries take one round trip."""
    return [box.value(PID) for _ in range(3)][-1]


def test_one_round_trip_gives_what_a_new_session_would(shared_home, box):
    box.sql("""CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE child (id int REFERENCES t
                   DEFERRABLE INITIALLY DEFERRED);
               CREATE FUNCTION german() RETURNS date LANGUAGE plpgsql
                   AS $$ BEGIN SET DateStyle = German; RAISE NOTICE 'set';
                         RETURN '2020-01-02'; END $$""")

    def outcome(envelope):
        envelope.get("result", {}).pop("elapsedMs", None)
        return envelope

    for sql in ("SELECT 'ok'::mood AS m, current_query(), current_setting('application_name')",
                "SELECT german()", "SELECT 1 / 0", "SELECT * FROM T_missing", "SELECT 1 +",
                "SELECT 1 AS " + "truncated" * 8,
                "WITH made AS (INSERT INTO child VALUES (9) RETURNING *) TABLE made"):
        expected = outcome(shared_home.call("run_sql", databaseId=box.id, sql=sql))
        settle(box)
        assert outcome(box.call("run_sql", sql=sql)) == expected
    pid = settle(box)
    assert box.value("SELECT pg_backend_pid() FROM pg_advisory_lock(1)") == pid
    assert shared_home.admin("SELECT application_name, query ~ '^-- After DISCARD ALL' "
                             "FROM pg_stat_activity WHERE pid = %s", [pid]) == [
        ("pgsandbox idle", True)]
    assert query(box.url(), "SELECT pg_try_advisory_lock(1), count(*) FROM child") == [(True, 0)]


def test_a_query_that_is_sent_with_its_check_runs_once_and_only_if_that_passes(shared_home, box):
    insert = "WITH made AS (INSERT INTO t DEFAULT VALUES RETURNING id) TABLE made"
    settle(box)
    query(box.url(), "ALTER ROLE CURRENT_USER SET work_mem = '11MB'")
    assert box.value("SELECT current_setting('work_mem')") == "11MB"
    settle(box)
    query(box.url(), "CREATE TABLE elsewhere ()")
    assert box.value(insert) == 1
    settle(box)
    shared_home.admin(f"REVOKE CONNECT ON DATABASE {box.name} FROM {box.name}_role")
    assert "permission denied" in box.sql_error(insert)["message"]
    assert shared_home.admin("SELECT id FROM t", dbname=box.name) == [(1,)]


def test_schema_tools_share_it_too(box):
    pid, before = box.value(PID), box.ok("schema_digest")
    assert "kept" not in before and before["databaseName"] == box.name
    assert box.ok("describe_table", table="t") and box.value(PID) == pid
    query(box.url(), "ALTER TABLE t ADD later int")
    assert box.ok("schema_digest")["checksum"] != before["checksum"]


def test_readonly_calls_share_it_too(box):
    pid = box.value(PID + " FROM pg_advisory_lock(1), t RIGHT JOIN (SELECT) AS one ON true",
                    readonly=True)
    assert query(box.url(), "LOCK t NOWAIT; SELECT pg_try_advisory_lock(1)") == [(True,)]
    assert box.value("INSERT INTO t (n) VALUES (1) RETURNING pg_backend_pid()") == pid
    assert box.sql_error("DELETE FROM t", readonly=True)["code"] == "readonly_violation"
    assert box.value("SELECT count(*)::int FROM t") == 1


@pytest.mark.sampled(4)
@pytest.mark.parametrize("setup, sql", [
    (None, "SET app.tenant = 'a'"),
    (None, f"SELECT {SET_CUSTOM}"),
    (None, "DO $$ BEGIN EXECUTE 'SET app' || '.tenant = 1'; END $$"),
    ("CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS 'BEGIN SET LOCAL app.tenant = 1; END'",
     "SELECT f()"),
    ("CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'SET /* who */ app.tenant = 1'",
     "SELECT f()"),
    (f"CREATE FUNCTION f() RETURNS text RETURN {SET_CUSTOM}", "SELECT f()"),
    (f"CREATE VIEW v AS SELECT {SET_CUSTOM} AS s", "TABLE v"),
    (f"CREATE DOMAIN d AS text DEFAULT {SET_CUSTOM}; CREATE TABLE u (s d)",
     "INSERT INTO u DEFAULT VALUES"),
    (f"CREATE FUNCTION f(s text DEFAULT {SET_CUSTOM}) RETURNS text LANGUAGE sql AS 'SELECT s'",
     "SELECT f()"),
    (f"ALTER TABLE t ADD s text DEFAULT {SET_CUSTOM}", "INSERT INTO t DEFAULT VALUES")], ids=str)
def test_a_custom_setting_is_undefined_again(box, setup, sql):
    assert box.value(CUSTOM) is None
    if setup:
        query(box.url(), setup)
    box.sql(sql)
    assert box.value(CUSTOM) is None


def test_seeds_and_temporary_schemas_do_not_last(box):
    def after_seed():
        box.sql("SELECT setseed(0.5)")
        return box.value("SELECT random()")

    assert after_seed() != after_seed()
    box.sql("SELECT 1 INTO TEMP scratch")
    assert box.value("SELECT pg_my_temp_schema()::int") == 0


@pytest.mark.parametrize("scope", ["ROLE CURRENT_USER", "DATABASE {}"])
def test_another_session_s_alter_applies_to_the_next_call(box, scope):
    for value in ("11MB", "12MB"):
        box.value(PID)
        query(box.url(), f"ALTER {scope.format(box.name)} SET work_mem = '{value}'")
        assert box.value("SHOW work_mem") == value


def test_a_revoked_login_is_not_got_round(shared_home, box):
    box.value(PID)
    shared_home.admin(f"REVOKE CONNECT ON DATABASE {box.name} FROM {box.name}_role")
    assert "permission denied" in box.sql_error(PID)["message"]


@pytest.mark.parametrize("victim", ["backend", "worker"])
def test_an_idle_session_that_dies_is_replaced(shared_home, mcp, box, victim):
    pid = box.value(PID)
    if victim == "backend":
        shared_home.admin("SELECT pg_terminate_backend(%s)", [pid])
    else:
        for worker in mcp.workers("pgsb-sql"):
            os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not sessions(shared_home, box), "it has gone")
    box.sql("INSERT INTO t (n) VALUES (1)")
    assert box.value("SELECT count(*)::int FROM t") == 1


@pytest.mark.slow
def test_it_is_in_no_other_process_s_way(shared_home, box, tmp_path):
    box.value(PID)
    fork = shared_home.ok("fork_database", databaseId=box.id)
    shared_home.ok("delete_database", databaseId=fork["databaseId"])
    assert fork["method"] == "native"
    box.value(PID)
    done = shared_home.ok("run_repo_command", databaseId=box.id, repoPath=str(tmp_path), command=[
        "psql", "-XAtc", "SELECT count(*) FROM pg_stat_activity WHERE usename = current_user"])
    assert done["stdout"] == "1\n"
    box.value(PID)
    shared_home.ok("reset_database", databaseId=box.id)
    assert box.sql_error("TABLE t")["code"] == "undefined_table"


@pytest.mark.slow
def test_eviction_spares_a_session_at_work(shared_home, mcp, box):
    forks = [mcp.begin("fork_database", databaseId=box.id) for _ in range(3)]
    for _ in range(150):
        box.sql("INSERT INTO t (n) VALUES (1)")
    for fork in forks:
        mcp.ok("delete_database", databaseId=mcp.finish(fork)["result"]["databaseId"])
    assert box.value("SELECT count(*)::int FROM t") == 150


def test_a_role_that_makes_databases_gets_none(shared_home, mcp):
    with mcp.sandbox(allowCreateDatabase=True) as box:
        assert box.value(PID) != box.value(PID)


@pytest.mark.parametrize("what", ["DATABASE {}", "ROLE {}_role"])
def test_none_takes_a_place_under_a_connection_limit(shared_home, box, what):
    shared_home.admin(f"ALTER {what.format(box.name)} CONNECTION LIMIT 5")
    assert box.value(PID) != box.value(PID)
