""""Not found" is said when a sandbox is gone, and at no other time."""
import contextlib
import json
import socket

import psycopg2
import pytest

from cases.hosted import Relay
from support.harness import MAJOR, Server, wait_until


def stop(home, *flags):
    home.run("local", "stop", *flags, check=True)


@pytest.mark.slow
def test_a_stopped_cluster_is_started_to_answer(home):
    assert home.error("run_sql", databaseId="none", sql="SELECT 1")["code"] == "database_not_found"
    assert not (home.state / "local-postgres.json").exists()
    box = home.sandbox(postgresVersion=str(MAJOR))
    version = ("--postgres-version", MAJOR)
    for selector in ({"databaseId": box.id}, {"databaseName": box.name}):
        stop(home, *version)
        assert home.ok("run_sql", sql="SELECT 1 AS n", **selector)["rows"] == [{"n": 1}]
    stop(home, *version)
    listed = home.call("list_databases", includeAllVersions=True)
    assert [row["databaseId"] for row in listed["result"]["databases"]] == [box.id]
    assert listed["warnings"] == []
    home_admin = home.record(f"local-postgres-{MAJOR}.json")["adminUrl"]
    with contextlib.closing(psycopg2.connect(home_admin)) as conn, conn:
        conn.cursor().execute("UPDATE pgsandbox_databases SET expires_at = now()")
    stop(home, *version)
    assert home.ok("cleanup_expired", includeAllVersions=True)["deleted"] == [box.id]
    stop(home, *version)
    assert box.sql_error("SELECT 1")["code"] == "database_not_found"
    assert not (home.state / "local-postgres.json").exists()


def test_a_server_that_cannot_be_reached_is_not_taken_for_empty(home, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = home.path / "config.json"
        config.write_text(json.dumps({"profiles": [
            {"name": "up", "adminUrl": server.new_admin()},
            {"name": "down",
             "adminUrl": f"postgresql://a:b@127.0.0.1:{closed.getsockname()[1]}/c"}]}))
        home.env["PGSANDBOX_CONFIG"] = str(config)
        for selector in ({"databaseId": "elsewhere"}, {"databaseName": "elsewhere"}):
            error = home.error("delete_database", **selector)
            assert error["code"] == "postgres_connection_failed"
            assert "Profile down was not searched" in error["message"]
        box = home.sandbox(profile="up")
        assert home.ok("delete_database", databaseName=box.name)["deleted"]


def test_a_query_that_a_delete_ends(mcp, shared_home):
    box = mcp.sandbox()
    call = mcp.begin("run_sql", databaseId=box.id, sql="SELECT pg_sleep(60)")
    wait_until(lambda: shared_home.admin(
        "SELECT 1 FROM pg_stat_activity WHERE usename = %s AND wait_event = 'PgSleep'", [box.role]),
        "the query runs")
    box.ok("delete_database")
    assert mcp.finish(call)["errors"][0]["code"] == "database_not_found"


class DeletingRelay(Relay):
    """Deletes `victim` just before the next login to its database reaches the server."""

    victim = None

    def _serve(self, client):
        if self.victim and self.victim.name.encode() in client.recv(1000, socket.MSG_PEEK):
            victim, self.victim = self.victim, None
            victim.ok("delete_database")
        super()._serve(client)


@pytest.fixture(scope="module")
def relay():
    with Server() as server, DeletingRelay(server, lambda sql, _: sql) as made:
        yield made


@pytest.mark.slow
@pytest.mark.parametrize("tool, arguments", [
    ("run_sql", {"sql": "SELECT 1"}), ("describe_schema", {}), ("get_connection_string", {}),
    ("list_extensions", {}), ("fork_database", {})])
def test_a_login_that_comes_just_after_a_delete(home, relay, tool, arguments):
    home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = relay.url(relay.server.new_admin())
    box = home.sandbox()
    with contextlib.closing(psycopg2.connect(box.url())):  # so that a fork has to log in
        relay.victim = box
        assert box.error(tool, **arguments)["code"] == "database_not_found"
    assert relay.victim is None
