"""Forks, templates and resets of a dedicated sandbox keep its roles and settings."""
import contextlib
import json
import uuid

import psycopg2
import pytest

from support.harness import Sandbox, query

pytestmark = pytest.mark.halved

SETUP = """
CREATE ROLE app LOGIN PASSWORD 'app-secret'; CREATE ROLE anon ROLE app;
ALTER ROLE app SET statement_timeout = '7s';
CREATE TABLE t AS SELECT 1 AS n; ALTER TABLE t OWNER TO anon;
CREATE UNLOGGED TABLE u AS SELECT 2 AS n; GRANT SELECT ON u TO app;
"""


@pytest.fixture
def source(mcp):
    with mcp.sandbox(superuser=True, serverSettings={"wal_level": "logical"}) as box:
        box.sql(SETUP)
        query(box.url(), "ALTER SYSTEM SET work_mem = '5MB'")
        yield box


def assert_like_source(box):
    assert query(box.url(), "SELECT t.n, u.n, current_setting('statement_timeout'), "
                 "current_setting('wal_level'), current_setting('work_mem'), "
                 "current_setting('fsync') FROM t, u",
                 user="app", password="app-secret") == [(1, 2, "7s", "logical", "5MB", "on")]
    assert box.value("SELECT rolsuper FROM pg_roles WHERE rolname = current_user")
    assert box.value("SELECT count(*)::int FROM pg_roles WHERE rolname ~ '_role$'") == 1


def test_an_idle_source_is_forked_whole(mcp, source):
    url = source.url()
    source.sql("CREATE DATABASE other")
    with Sandbox(mcp, source.ok("fork_database")) as fork:
        assert fork.created["method"] == "native"
        assert_like_source(fork)
        assert query(fork.url(), "SELECT 1", dbname="other") == [(1,)]
        fork.sql("DELETE FROM t")
        assert query(url, "TABLE t") == [(1,)]
        with pytest.raises(psycopg2.OperationalError, match="authentication failed"):
            query(fork.url(), "SELECT 1", password=psycopg2.extensions.parse_dsn(url)["password"])


@pytest.mark.slow
def test_a_fork_ends_no_session_of_its_source(mcp, source):
    with contextlib.closing(psycopg2.connect(source.url())) as conn:
        with Sandbox(mcp, source.ok("fork_database")) as fork:
            assert fork.created["method"] == "restore"
            assert_like_source(fork)
        conn.cursor().execute("SELECT 1")


def skipped(result):
    return {(row["kind"], row["name"]) for row in result["skipped"]}


def test_what_no_dump_holds_is_kept_or_listed(mcp, shared_home):
    name = f"t{uuid.uuid4().hex}"
    extras = {("database", "other"), ("database", "postgres"), ("replication_slot", "slot"),
              ("replication_origin", "origin")}
    cache = "WHERE purpose = %s AND state = 'template'"
    with mcp.sandbox(superuser=True, serverSettings={"max_prepared_transactions": 1}) as box:
        url = box.url()
        query(url, "CREATE DATABASE other")
        query(url, "CREATE TABLE t ()", dbname="postgres")
        query(url, "SELECT pg_create_physical_replication_slot('slot'), "
              "pg_replication_origin_create('origin')")
        saved = box.ok("create_template_from_sandbox", templateName=name)["metadata"]
        assert {(row["kind"], row["name"]) for row in saved["cacheOnly"]} == extras
        query(url, "BEGIN; CREATE TABLE t (); PREPARE TRANSACTION 'half'")
        with Sandbox(mcp, box.ok("fork_database")) as fork:
            assert skipped(fork.created) == extras | {("prepared_transaction", "half")}

        shared_home.admin("UPDATE pgsandbox_databases "
                          f"""SET labels = labels || '{{"usedAt": "2000-01-01"}}' {cache}""",
                          [name])
        mcp.ok("cleanup_expired")
        assert skipped(box.ok("reset_database", templateName=name)) == {
            ("prepared_transaction", "half")}
        assert query(url, "SELECT slot_name FROM pg_replication_slots", dbname="other") == [
            ("slot",)]
        shared_home.admin(f"UPDATE pgsandbox_databases SET state = 'deleting' {cache}", [name])
        assert skipped(box.ok("reset_database", templateName=name)) == extras
    mcp.ok("delete_template", templateName=name)


def test_a_plain_roles_other_databases_are_listed_when_lost(mcp):
    with mcp.sandbox(dedicated=True, allowCreateDatabase=True) as box:
        box.sql("CREATE DATABASE other")
        with contextlib.closing(psycopg2.connect(box.url())):
            with Sandbox(mcp, box.ok("fork_database")) as fork:
                assert skipped(fork.created) == {("database", "other")}
        assert skipped(box.ok("reset_database")) == {("database", "other")}
        assert skipped(box.ok("reset_database")) == set()


@pytest.mark.slow
def test_an_ordinary_sandbox_forks_into_a_superusers(mcp, db):
    db.sql("CREATE TABLE t AS SELECT 1 AS n; ALTER TABLE t ENABLE ROW LEVEL SECURITY, "
           f"FORCE ROW LEVEL SECURITY; ALTER DATABASE {db.name} SET work_mem = '5MB'")
    with Sandbox(mcp, db.ok("fork_database", superuser=True)) as fork:
        assert (fork.value("TABLE t"), fork.value("SHOW work_mem")) == (1, "5MB")
        fork.sql("CREATE ROLE anon")


def test_a_template_has_a_cache_and_a_durable_form(mcp, shared_home, source, db):
    name = f"t{uuid.uuid4().hex}"
    shown = source.call("create_template_from_sandbox", templateName=name)
    assert shown["ok"] and "SCRAM" not in json.dumps([shown, mcp.ok("list_templates")]), shown
    for _ in ("from the cache", "from the dump"):
        with Sandbox(mcp, mcp.ok("create_sandbox_from_template", templateName=name)) as copy:
            assert_like_source(copy)
        shared_home.admin("UPDATE pgsandbox_databases SET state = 'deleting' "
                          "WHERE purpose = %s AND state = 'template'", [name])
    assert db.error("reset_database", templateName=name)["code"] == "dedicated_unavailable"
    assert mcp.ok("delete_template", templateName=name)["deleted"]


@pytest.mark.slow
def test_a_reset_keeps_the_url(mcp, source):
    name, url = f"t{uuid.uuid4().hex}", source.url()
    source.ok("create_template_from_sandbox", templateName=name)
    source.ok("reset_database")
    assert query(url, "SELECT to_regclass('t'), to_regrole('app')::text, "
                 "current_setting('work_mem')") == [(None, "app", "5MB")]
    source.ok("reset_database", empty=True)
    assert query(url, "SELECT to_regrole('app'), current_setting('wal_level')") == [
        (None, "logical")]
    source.sql("CREATE ROLE later")
    source.ok("reset_database", templateName=name)
    assert source.url() == url and source.value("SELECT to_regrole('later') IS NULL")
    assert_like_source(source)
    mcp.ok("delete_template", templateName=name)


@pytest.mark.slow
def test_an_empty_reset_mends_a_cluster_that_shuts_the_admin_out(source):
    source.sql("ALTER ROLE pgsandbox_admin PASSWORD 'changed'")
    assert source.value("TABLE t") == 1
    assert "empty" in source.error("reset_database")["hint"]
    source.ok("reset_database", empty=True)
    source.ok("reset_database")


@pytest.mark.slow
def test_an_ordinary_template_serves_both_kinds(mcp, db):
    name = f"t{uuid.uuid4().hex}"
    db.sql("CREATE TABLE t AS SELECT 1 AS n")
    db.ok("create_template_from_sandbox", templateName=name)
    for inputs in ({"superuser": True}, {}, {"dedicated": True}):
        with Sandbox(mcp, mcp.ok("create_sandbox_from_template", templateName=name,
                                 **inputs)) as copy:
            assert (copy.created["method"], copy.value("TABLE t")) == ("native", 1)
            assert copy.value("SELECT current_setting('is_superuser')::boolean") == (
                "superuser" in inputs)
    mcp.ok("delete_template", templateName=name)
