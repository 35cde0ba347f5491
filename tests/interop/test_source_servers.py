"""Sources on the oldest and the newest Postgres, on a standby, and behind PgBouncer."""
import contextlib
import json
import shutil
import socket
import subprocess

import psycopg2
import pytest

from harness import Server, query, wait_until
from schema_cases import EVERY_KIND

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def test_a_reader_sees_what_the_owner_does(any_major_home):
    home = any_major_home
    with home.sandbox() as origin, home.sandbox() as twin:
        for each in (origin, twin):
            query(each.url(), EVERY_KIND)
        home.admin("CREATE ROLE visitor LOGIN PASSWORD 'secret'")
        home.admin(f'GRANT CONNECT ON DATABASE "{origin.name}" TO visitor')
        url = "postgresql://visitor:secret@" + origin.url().partition("@")[2]
        with home.mcp(env={"PGSANDBOX_SOURCE_OLD_URL": url}) as mcp:
            digest = mcp.ok("schema_digest", source="old")
            (policy,) = twin.ok("schema_diff", baseDigest=digest)["changes"]
            assert policy["before"] == {"roles": [origin.role]}
            assert mcp.ok("list_tables", source="old")["tableCount"] \
                == twin.ok("list_tables")["tableCount"]
            assert origin.name in str(mcp.ok("list_databases", source="old")["databases"])
            assert mcp.error("run_sql", source="old", sql="SELECT pg_sleep(600)",
                             timeoutSeconds=1)["code"] == "statement_timeout"


def test_an_empty_source_has_the_checksum_of_an_empty_sandbox(any_major_home):
    with any_major_home.sandbox() as box, \
            any_major_home.mcp(env={"PGSANDBOX_SOURCE_SAME_URL": box.url()}) as mcp:
        assert mcp.ok("schema_digest", source="same")["checksum"] \
            == box.ok("schema_digest")["checksum"]


def test_a_standby_is_read_as_its_primary_was_and_takes_no_write(home):
    with Server(["log_statement=all"]) as server:
        server.sql("CREATE ROLE visitor LOGIN PASSWORD 'secret'")
        server.sql("CREATE DATABASE app OWNER visitor")
        url = server.url("visitor", "secret", "app")
        query(url, EVERY_KIND)
        query(url, "CREATE UNLOGGED TABLE fleeting (id serial PRIMARY KEY); "
                   "CREATE TABLE kept AS SELECT 1 AS one")
        home.env["PGSANDBOX_CONFIG"] = config = home.path / "config.json"
        config.write_text(json.dumps({"sources": {"app": {"url": url, "allowWrites": True}}}))
        checksum = home.ok("schema_digest", source="app")["checksum"]
        server.stop()
        (server.data / "standby.signal").touch()
        (server.path / "log").write_text("")
        server.start(server.port)

        assert home.ok("schema_digest", source="app")["checksum"] == checksum
        # Its snapshot does not show whether anything committed during the first reading.
        assert (server.path / "log").read_text().count("FETCH ALL FROM q0\n") == 2
        for tool in ("describe_schema", "list_tables", "list_databases"):
            home.ok(tool, source="app")
        home.ok("describe_table", source="app", table="fleeting")
        home.ok("explain_query", source="app", sql="TABLE kept", analyze=True)
        assert home.ok("run_sql", source="app", sql="TABLE kept")["rows"] == [{"one": 1}]
        assert "standby" in home.error("execute_write", source="app",
                                       sql="DELETE FROM kept")["message"]


@pytest.fixture
def pooled_url(server):
    """Every client of this URL shares two backends, a transaction at a time."""
    def answers():
        with contextlib.suppress(psycopg2.OperationalError):
            return query(url, "SELECT 1")

    if not PGBOUNCER:
        pytest.skip("pgbouncer is not installed")
    server.sql("CREATE ROLE pooled LOGIN PASSWORD 'secret'")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"postgresql://pooled@127.0.0.1:{port}/postgres"
    settings = server.path / "pgbouncer.ini"
    settings.write_text(f"""[databases]
postgres = host=127.0.0.1 port={server.port} user=pooled password=secret
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
""")
    with subprocess.Popen([PGBOUNCER, "-q", settings], cwd="/", **server.as_owner) as pooler:
        try:
            wait_until(answers, "PgBouncer accepts connections")
            yield url
        finally:
            pooler.kill()


def test_a_pooler_keeps_no_setting_and_a_cancellation_finds_the_backend(home, server, pooled_url):
    def sleeping():
        return server.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")

    with home.mcp(env={"PGSANDBOX_SOURCE_POOL_URL": pooled_url}) as mcp:
        mcp.ok("run_sql", source="pool", sql="SET work_mem = '77MB'; SELECT 1")
        mcp.ok("schema_digest", source="pool")
        assert query(pooled_url, "SELECT name FROM pg_settings WHERE source = 'session' AND name "
                                 "NOT IN ('application_name', 'client_encoding')") == []
        call = mcp.begin("run_sql", source="pool", sql="SELECT pg_sleep(600)", timeoutSeconds=600)
        wait_until(sleeping, "the query runs")
        mcp.cancel(call)
        wait_until(lambda: not sleeping(), "the query has stopped")
    assert "canceling statement due to user request" in (server.path / "log").read_text()
