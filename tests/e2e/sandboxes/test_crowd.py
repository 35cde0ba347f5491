"""A server with few connections: calls wait their turn, for a bounded time."""
import contextlib
import signal
import time

import psycopg2
import pytest

from support.crowd import run_crowd
from support.harness import TIMEOUT, Home, Server, wait_until

pytestmark = pytest.mark.halved

SLOTS = 5
REFUSED = "remaining connection slots"


@pytest.fixture(scope="module")
def small():
    with Server([f"max_connections={SLOTS + 3}"]) as server, \
            Home(PGSANDBOX_ADMIN_DATABASE_URL=server.new_admin()) as home:
        home.server, home.db = server, home.sandbox()
        home.db.sql("CREATE TABLE t AS SELECT 1 AS n")
        home.as_superuser = {"PGSANDBOX_ADMIN_DATABASE_URL": server.url()}
        yield home


@contextlib.contextmanager
def taken(home, count=SLOTS):
    """Another program holds that many connections."""
    with contextlib.ExitStack() as stack:
        def connect():
            with contextlib.suppress(psycopg2.OperationalError):
                return psycopg2.connect(home.env["PGSANDBOX_ADMIN_DATABASE_URL"])
        yield [stack.enter_context(contextlib.closing(wait_until(connect, "a slot is free")))
               for _ in range(count)]


@contextlib.contextmanager
def until_refused(home):
    """Ends once the server has turned away what the block began, more than once."""
    log = home.server.path / "log"
    before = log.read_text().count(REFUSED)
    yield
    wait_until(lambda: log.read_text().count(REFUSED) > before + 3, "it is refused")


@pytest.mark.slow
@pytest.mark.parametrize("way", ["mcp", "cli"])
def test_more_clients_than_connections(small, way):
    run_crowd(small, way, SLOTS + 1, 1)


@pytest.mark.slow
def test_copies_that_need_several_connections_do_not_block_each_other(small):
    run_crowd(small, "mcp", 2, 3, "clone_database", sourceDatabaseUrl=small.db.url())


def test_an_idle_server_gives_up_its_connection(small):
    with small.mcp() as idle:
        idle.ok("list_databases")
        with taken(small):
            pass
        idle.ok("list_databases")


def test_waiting_is_bounded_and_can_be_cancelled(small):
    with small.mcp() as client, taken(small) as held:
        (error,) = small.envelope("list-databases",
                                  env={"PGSANDBOX_CONNECT_WAIT_SECONDS": 1})["errors"]
        assert (error["code"], error["sqlstate"]) == ("postgres_connection_failed", "53300")
        assert "in 1 s" in error["message"] and "max_connections" in error["hint"]

        with until_refused(small):
            process = small.start("create-database", "--owner", "cancelled")
        with process:
            began = time.monotonic()
            process.send_signal(signal.SIGINT)
            assert process.wait(TIMEOUT) != 0
            assert time.monotonic() - began < 10  # when the front would kill the worker: 15

        with until_refused(small):
            client.cancel(cancelled := client.begin("create_database", owner="cancelled"))
            waiting = client.begin("list_databases", owner="cancelled")
        held[0].close()
        assert client.finish(waiting)["result"]["databases"] == []
        assert cancelled not in client.unclaimed


@pytest.mark.slow
def test_a_session_waits_too(small):
    """A superuser admin gets in by a reserved slot, so it is the session that is refused."""
    with small.mcp(env=small.as_superuser) as client, client.sandbox() as db, taken(small) as held:
        with until_refused(small):
            cancelled = client.begin("run_sql", databaseId=db.id, sql="CREATE TABLE never ()")
        client.cancel(cancelled)
        wait_until(lambda: not client.workers("pgsb-sql"), "the session has ended")
        with until_refused(small):
            waiting = client.begin("run_sql", databaseId=db.id, sql="SELECT to_regclass('never') t")
        for connection in held:
            connection.close()
        assert client.finish(waiting)["result"]["rows"] == [{"t": None}]


@pytest.mark.parametrize("name, value", [("CONNECT_WAIT_SECONDS", "121"), ("DURABLE", "very"),
                                         ("CONNECT_WAIT_SECONDS", "soon")])
def test_bad_settings(home, name, value):
    (error,) = home.envelope("list-databases", env={f"PGSANDBOX_{name}": value})["errors"]
    assert error["code"] == "invalid_config" and name in error["message"]
