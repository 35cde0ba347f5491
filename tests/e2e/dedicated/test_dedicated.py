"""A sandbox with a cluster of its own is a sandbox like any other."""
import contextlib
import os
import signal

import psycopg2
import pytest

from support.harness import Home, is_alive, postmasters, query, wait_until

pytestmark = pytest.mark.halved

IS_SUPERUSER = "SELECT rolsuper FROM pg_roles WHERE rolname = current_user"


def kill(home, box):
    (pid,) = postmasters(home.cluster_of(box.id))
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid), "the postmaster is dead")


def test_a_superuser_may_do_what_projects_expect(client, shared_home):
    with client.sandbox(superuser=True, serverSettings={"WAL_level": "logical",
                                                        "app.note": "it's a \\ b\nc"}) as box:
        assert (box.created["dedicated"], box.created["superuser"]) == (True, True)
        box.sql("CREATE ROLE anon; CREATE TABLE t (); GRANT SELECT ON t TO anon, postgres;"
                "ALTER TABLE t DISABLE TRIGGER ALL; CREATE EXTENSION file_fdw")
        box.sql("SELECT pg_create_logical_replication_slot('s', 'pgoutput')")
        assert box.value("SHOW app.note") == "it's a \\ b\nc"
        assert box.value("SHOW fsync") == "on"
        assert shared_home.admin("SELECT 1 FROM pg_roles WHERE rolname IN ('anon', %s)",
                                 [box.role]) == []
        (listed,) = [row for row in client.ok("list_databases")["databases"]
                     if row["databaseId"] == box.id]
        assert listed["serverSettings"]["wal_level"] == "logical"
        url = box.url()
    assert postmasters(shared_home.cluster_of(box.id)) == []
    with pytest.raises(psycopg2.OperationalError):
        query(url, "SELECT 1")
    wait_until(lambda: not shared_home.cluster_of(box.id).exists(), "its files are removed")


def test_dedicated_alone_gives_a_plain_role(mcp):
    with mcp.sandbox(dedicated=True, extensions=["pg_trgm"], locale="C") as box:
        assert box.value(IS_SUPERUSER) is False
        assert box.sql_error("CREATE DATABASE more")["sqlstate"] == "42501"
        assert box.value("SELECT datcollate FROM pg_database "
                         "WHERE datname = current_database()") == "C"
        box.sql("CREATE TABLE t (); DROP EXTENSION pg_trgm")


def test_every_tool_works_on_it(mcp, tmp_path):
    with mcp.sandbox(superuser=True, extensions=["pg_stat_statements"]) as box:
        box.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
        box.ok("create_schema_snapshot", snapshotName="before")
        for tool in ("describe_schema", "schema_digest", "list_tables", "slow_queries",
                     "table_bloat", "index_suggestions"):
            box.ok(tool)
        box.ok("explain_query", sql="SELECT * FROM t")
        box.ok("extend_ttl", ttlMinutes=5)
        assert "pg_stat_statements" in [
            row["name"] for row in box.ok("list_extensions")["installedExtensions"]]
        old = box.url()
        box.ok("get_connection_string", resetPassword=True)
        assert box.url() != old and query(box.url(), "TABLE t") == [(1,)]
        ran = box.ok("run_repo_command", repoPath=str(tmp_path),
                     command=["psql", "-c", "CREATE ROLE app"])
        assert (ran["exitCode"], ran["connected"]) == (0, True)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("migration", [
    {"sql": "CREATE ROLE app; CREATE EXTENSION file_fdw; ALTER TABLE t ALTER id TYPE bigint"},
    {"command": ["psql", "-c", "SET session_replication_role = replica", "-c", "CREATE ROLE app",
                 "-c", "CREATE EXTENSION hstore", "-c", "ALTER TABLE t ALTER id TYPE bigint"]},
], ids=["sql", "command"])
def test_a_superusers_migration_is_watched(mcp, tmp_path, migration):
    with mcp.sandbox(superuser=True) as box:
        box.sql("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
        where = {"repoPath": str(tmp_path)} if "command" in migration else {}
        report = box.call("check_migration", **migration, **where)["result"]
        assert [finding["code"] for finding in report["findings"]] == [
            "table_rewrite", "missing_lock_timeout"], report
        assert box.value("SELECT to_regrole('app') IS NULL")


@pytest.mark.slow
def test_a_query_that_times_out_is_ended(mcp):
    with mcp.sandbox(superuser=True) as box:
        box.sql_error("SET statement_timeout = 0; SELECT pg_sleep(60)", timeoutSeconds=1)
        assert query(box.url(), "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == []


@pytest.mark.sampled(2)
@pytest.mark.parametrize("settings, code, cause", [
    ({"port": 5432}, "invalid_arguments", "cannot have port"),
    ({"include": "/etc/passwd"}, "invalid_arguments", "cannot have include"),
    ({"a\nport": 1}, "invalid_arguments", "no setting's name"),
    ({"work_mem": {"a": 1}}, "invalid_arguments", "must be a string"),
    ({"wal_levle": "logical"}, "dedicated_unavailable", '"wal_levle"'),
    ({"shared_preload_libraries": ["absent", "auto_explain"]}, "dedicated_unavailable", '"absent"'),
])
def test_a_bad_setting_is_named_and_leaves_nothing(mcp, settings, code, cause):
    error = mcp.error("create_database", serverSettings=settings, owner="bad setting")
    assert error["code"] == code and cause in error["message"], error
    assert mcp.ok("list_databases", owner="bad setting", includeExpired=True)["databases"] == []


def test_it_is_refused_on_a_server_of_the_users(home, server):
    home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.new_admin()
    error = home.error("create_database", superuser=True)
    assert error["code"] == "dedicated_unavailable" and "managed" in error["message"]


@pytest.mark.parametrize("request_", [{"superuser": True}, {"serverSettings": {"jit": False}}])
def test_running_a_callers_code_needs_a_tier(shared_home, request_):
    with shared_home.mcp(env={"PGSANDBOX_ISOLATION": "host"}) as mcp:
        assert "PGSANDBOX_ISOLATION" in mcp.error("create_database", **request_)["message"]


def test_its_url_and_rows_survive_a_kill_and_a_stop():
    with Home(PGSANDBOX_DURABLE=None) as home:
        box = home.sandbox(superuser=True)
        box.sql("CREATE TABLE t AS SELECT 1; CREATE UNLOGGED TABLE u AS SELECT 1")
        url = box.url()
        home.run("local", "stop", check=True)
        assert postmasters(home.path) == []
        home.run("local", "start", check=True)
        assert query(url, "TABLE t UNION ALL TABLE u") == [(1,), (1,)]
        home.run("local", "stop", check=True)
        home.ok("list_databases")

        def answers():
            with contextlib.suppress(psycopg2.OperationalError):
                return query(url, "TABLE t")
        wait_until(answers, "a call to the managed cluster has started this one too")
        kill(home, box)
        envelope = box.call("run_sql", sql="TABLE t")
        assert len(envelope["result"]["rows"]) == 1 and "UNLOGGED" in envelope["warnings"][0]
        assert box.url() == url


@pytest.mark.slow
def test_a_setting_that_stops_it_from_starting_names_the_cure(home):
    with home.sandbox(superuser=True) as box:
        query(box.url(), "ALTER SYSTEM SET shared_preload_libraries = nosuch")
        home.run("local", "stop", check=True)
        assert "reset_database" in box.sql_error("SELECT 1")["hint"]
        box.ok("reset_database", empty=True)
        assert box.value("SELECT 1") == 1


@pytest.mark.slow
def test_it_expires_and_counts_towards_limits(home):
    home.env.update(PGSANDBOX_MAX_DEDICATED=2, PGSANDBOX_MAX_ACTIVE_DATABASES_PER_OWNER=1)
    box = home.sandbox(dedicated=True, owner="one")
    assert home.error("create_database", owner="one")["code"] == "quota_exceeded"
    assert home.error("create_database", dedicated=True, owner="one")["code"] == "quota_exceeded"
    other = home.sandbox(superuser=True)
    assert "the limit is 2" in home.error("create_database", dedicated=True)["message"]
    home.admin("UPDATE pgsandbox_databases SET expires_at = now() WHERE state = 'ready'")
    with home.mcp() as mcp:
        sleeping = mcp.begin("run_sql", databaseId=box.id, sql="SELECT pg_sleep(60)")
        wait_until(lambda: query(box.url(), "SELECT 1 FROM pg_stat_activity "
                                 "WHERE wait_event = 'PgSleep'"), "the call runs")
        # A cluster cannot make itself look busy, as this name would make an ordinary sandbox.
        with contextlib.closing(psycopg2.connect(other.url(), application_name="pgsandbox")):
            assert home.ok("cleanup_expired")["deleted"] == [other.id]
        mcp.cancel(sleeping)
    assert not home.cluster_of(other.id).exists()


@pytest.mark.slow
def test_a_spare_is_claimed_only_by_its_own_kind(home):
    def spares():
        return {row[0] for row in home.admin(
            "SELECT database_id FROM pgsandbox_databases WHERE state = 'spare' "
            "AND cluster IS NOT NULL")}
    with home.mcp(env={"PGSANDBOX_POOL_SIZE": 1}) as mcp:
        mcp.sandbox(superuser=True)
        (spare,) = wait_until(spares, "there is a spare")
        plain = mcp.sandbox(dedicated=True)
        assert plain.id != spare and plain.value(IS_SUPERUSER) is False
        box = mcp.sandbox(superuser=True, nameHint="claimed")
        assert (box.id, box.value("SELECT current_database()")) == (spare, box.name)
        assert "claimed" in box.name and box.value(IS_SUPERUSER) is True
        wait_until(lambda: len(spares()) == 2, "both kinds have a spare")
        dead = spares()
        for pid in [pid for spare in dead for pid in postmasters(home.cluster_of(spare))]:
            os.kill(pid, signal.SIGKILL)
            wait_until(lambda: not is_alive(pid), "the spare is dead")
        assert mcp.sandbox(superuser=True).value(IS_SUPERUSER) is True


@pytest.mark.slow
def test_cleanup_removes_the_cluster_of_a_row_that_another_release_deleted(home):
    box = home.sandbox(dedicated=True)
    home.admin("UPDATE pgsandbox_databases SET deleted_at = now(), state = 'deleted' "
               "WHERE database_id = %s", [box.id])
    home.ok("cleanup_expired")
    assert not home.cluster_of(box.id).exists() and len(postmasters(home.path)) == 1
