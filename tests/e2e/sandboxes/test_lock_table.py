"""One sandbox takes all of the server's locks or connections, and can still be deleted."""
import contextlib
import os
import signal
import threading

import psycopg2
import pytest

from support.harness import Home, Server, is_alive, wait_until

FLOOD = ("SELECT id FROM generate_series(1, 200000) AS id WHERE pg_try_advisory_lock(id) "
         "ORDER BY id LIMIT 1")
MONITORS = """SELECT pid FROM pg_stat_activity JOIN pg_locks USING (pid)
              WHERE application_name = 'pgsandbox lock monitor' AND locktype = 'advisory'
              GROUP BY pid HAVING count(*) > 1"""


def session(url):
    conn = psycopg2.connect(url)
    conn.autocommit = True
    return contextlib.closing(conn)


def flood(conn):
    with pytest.raises(psycopg2.errors.OutOfMemory):
        conn.cursor().execute(FLOOD)


def assert_open(conn):
    conn.cursor().execute("SELECT 1")


def assert_names(error, offender, innocent):
    assert error["code"] == "lock_table_full", error
    assert [holder["databaseId"] for holder in error["lockHolders"]] == [offender.id]
    assert offender.id in error["message"] and offender.name in error["message"]
    assert offender.id in error["hint"] and innocent.name not in error["message"]


def monitor(home):
    ((pid,),) = wait_until(lambda: home.admin(MONITORS), "the monitor holds its reserve")
    return pid


@pytest.fixture(scope="module")
def durable():
    with Home(PGSANDBOX_DURABLE=None) as home:
        yield home


@pytest.fixture
def managed(durable):
    """A drop in the background would hold locks during a flood, and leave room after it."""
    durable.ok("cleanup_expired")
    durable.await_drops()
    return durable


@pytest.fixture(scope="module")
def external():
    with Server(["max_connections=20"]) as server, \
            Home(PGSANDBOX_ADMIN_DATABASE_URL=server.new_admin()) as home:
        yield home


@pytest.fixture(params=["shell", "mcp", "mcp on another server"])
def tools(request):
    home = request.getfixturevalue("external" if "another" in request.param else "managed")
    with contextlib.nullcontext(home) if request.param == "shell" else home.mcp() as made:
        made.ok("list_databases")
        if "another" not in request.param:
            monitor(home)
        yield made


@pytest.mark.sampled(1)
@pytest.mark.parametrize("key", ["databaseId", "databaseName"])
def test_the_offender_is_named_and_only_its_deletion_ends_its_session(tools, key):
    with tools.sandbox() as innocent, tools.sandbox() as offender, \
            session(innocent.url()) as bystander, session(offender.url()) as culprit:
        bystander.cursor().execute("SELECT pg_advisory_lock(1)")
        flood(culprit)
        assert_names(tools.error("create_database"), offender, innocent)
        assert_names(innocent.error("delete_database"), offender, innocent)
        tools.error("delete_database", databaseId=offender.id, databaseName=innocent.name)
        assert_open(culprit)
        assert tools.ok("delete_database", **{key: offender.created[key]})["deleted"]
        assert_open(bystander)
        assert innocent.value("SELECT 1") == 1


@pytest.mark.slow
def test_the_holder_is_named_and_not_whoever_took_the_last_entry(tools):
    with tools.sandbox() as innocent, tools.sandbox() as offender, \
            session(innocent.url()) as bystander, session(offender.url()) as culprit:
        cursor = culprit.cursor()
        cursor.execute(f"""DO $$ BEGIN PERFORM ({FLOOD}); EXCEPTION WHEN out_of_memory THEN
                               PERFORM pg_advisory_unlock(id) FROM generate_series(1, 100) AS id;
                           END $$""")
        # There is room to log in, so it is the SQL worker that fails.
        assert_names(innocent.sql_error(FLOOD), offender, innocent)
        flood(bystander)
        assert_names(innocent.sql_error("SELECT 1"), offender, innocent)


@pytest.mark.slow
def test_doctor_names_the_offender(managed):
    with managed.sandbox() as offender, session(offender.url()) as culprit:
        monitor(managed)
        flood(culprit)
        checked = managed.run("doctor")
        assert checked.returncode == 1 and f"filled by sandbox {offender.id}" in checked.stdout, \
            checked.stdout
        assert_open(culprit)


@pytest.mark.slow
def test_a_client_that_keeps_trying_for_more_is_deleted_too(managed):
    def insist(conn):
        while not conn.closed:
            with contextlib.suppress(psycopg2.Error):
                conn.cursor().execute(FLOOD)

    with managed.sandbox() as offender, session(offender.url()) as culprit:
        monitor(managed)
        flood(culprit)
        client = threading.Thread(target=insist, args=[culprit], daemon=True)
        client.start()
        assert offender.ok("delete_database")["deleted"]
        client.join()


@pytest.mark.slow
def test_a_call_that_fills_the_table_by_itself_blames_nobody(managed):
    with managed.sandbox() as sandbox:
        error = sandbox.sql_error(FLOOD.replace("advisory_lock", "advisory_xact_lock"))
    assert (error["code"], error["lockHolders"]) == ("lock_table_full", [])
    assert "the call itself" in error["hint"]


def test_another_server_that_admits_nobody_says_so(external):
    with external.sandbox() as offender:
        with session(offender.url()) as culprit:
            flood(culprit)
            error = offender.error("delete_database")
            assert (error["code"], error["lockHolders"]) == ("lock_table_full", None)
            assert "Stop the client" in error["hint"]
        wait_until(lambda: external.call("list_databases")["ok"], "the locks are gone")


@pytest.mark.slow
def test_there_is_one_monitor_after_a_start_and_after_a_crash(managed):
    managed.run("local", "stop", check=True)
    for _ in range(2):
        managed.run("local", "start", check=True)
    first = monitor(managed)
    ((checkpointer,),) = managed.admin(
        "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: not is_alive(checkpointer), "the server has noticed")
    managed.ok("list_databases")
    assert monitor(managed) != first


@pytest.mark.slow
def test_the_monitor_does_not_hold_up_a_smart_shutdown(managed):
    managed.ok("list_databases")
    monitor(managed)
    pid = int((managed.state / "postgres/data/postmaster.pid").read_text().split("\n")[0])
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not is_alive(pid), "the server has stopped")


@pytest.mark.slow
def test_a_sandbox_that_has_every_connection_is_deleted_at_once(home):
    home.run("local", "init", check=True)
    with open(home.state / "postgres/data/postgresql.auto.conf", "a") as settings:
        settings.write("max_connections = 12\n")
    offender, other = home.sandbox(), home.sandbox()
    url = offender.url()
    # An admin connection that came first, as that of a copy under way, makes later ones wait.
    with contextlib.ExitStack() as stack, home.mcp() as mcp:
        stack.enter_context(session(home.record()["adminUrl"] + "&application_name=pgsandbox"))
        with pytest.raises(psycopg2.OperationalError, match="slots are reserved"):
            while True:
                stack.enter_context(session(url))
        waiting = [mcp.begin("run_sql", databaseId=other.id, sql="SELECT 1") for _ in range(6)]
        assert mcp.ok("delete_database", databaseId=offender.id)["deleted"]
        assert all(mcp.finish(call)["ok"] for call in waiting)
