"""The managed cluster's log holds its starts, and nothing that a client can put there."""
import contextlib
import json
import os
import signal

import psycopg2
import pytest

from support.harness import Home, is_alive, query, wait_until

SECRET = "value-of-a-row"


@pytest.fixture(scope="module")
def site():
    with Home() as home, home.sandbox() as sandbox:
        home.box, home.log = sandbox, home.state / "postgres/postgres.log"
        sandbox.sql(f"CREATE TABLE t (v text PRIMARY KEY); INSERT INTO t VALUES ('{SECRET}')")
        yield home


@pytest.mark.sampled(2)
@pytest.mark.parametrize("sql", [
    f"SELECT nonsense, '{SECRET * 500000}'",
    "INSERT INTO t SELECT v FROM t",
    "SELECT v::int FROM t",
    "DO $$ BEGIN RAISE LOG '%', (SELECT v FROM t); RAISE 'stop'; END $$",
    "SET exit_on_error = on; SELECT v::int FROM t",
], ids=["statement", "detail", "message", "raise log", "fatal"])
def test_a_failing_statement_adds_nothing(site, sql):
    before = site.log.read_text()
    with pytest.raises(psycopg2.Error):
        query(site.box.url(), sql)
    assert site.log.read_text() == before


def test_a_failed_login_adds_nothing(site):
    """An application may go on trying a deleted sandbox's URL for weeks."""
    before = site.log.read_text()
    with pytest.raises(psycopg2.OperationalError, match="password authentication failed"):
        query(site.box.url(), "SELECT 1", password="wrong")
    assert site.log.read_text() == before


def test_a_crash_does_not_log_its_statement(site):
    with contextlib.closing(psycopg2.connect(site.box.url())) as conn:
        conn.cursor().execute(f"SELECT '{SECRET}'")
        ((checkpointer,),) = site.admin(
            "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
        os.kill(conn.get_backend_pid(), signal.SIGKILL)
        wait_until(lambda: not is_alive(checkpointer), "the server has noticed")
    assert site.box.value("SELECT count(*) FROM t") == "1"
    assert SECRET not in site.log.read_text()


def test_a_start_that_was_cut_short_stops_logging_at_the_next_call(site):
    (site.state / "postgres/data/pgsandbox-starting.conf").write_text("log_destination = stderr")
    site.admin("SELECT pg_reload_conf()")
    wait_until(lambda: site.admin("SHOW log_destination") == [("stderr",)], "it logs")
    record = site.record()
    del record["settingsVersion"]
    (site.state / "local-postgres.json").write_text(json.dumps(record))
    site.ok("list_databases")
    wait_until(lambda: site.admin("SHOW log_destination") == [("",)], "it is quiet again")


@pytest.mark.slow
def test_starts_do_not_add_up(site):
    site.run("local", "stop", check=True)
    site.log.write_text("an earlier start\n" * 100000)
    site.run("local", "start", check=True)
    assert "an earlier start" not in site.log.read_text()
    assert "ready to accept connections" in site.log.read_text()


@pytest.mark.slow
def test_the_user_can_have_a_full_log(home):
    home.run("local", "start", check=True)
    with open(home.state / "postgres/data/postgresql.conf", "a") as settings:
        settings.write("log_destination = 'stderr'\n")
    home.run("local", "stop", check=True)
    assert home.sandbox().sql_error(f"SELECT '{SECRET}'::int")
    assert SECRET in (home.state / "postgres/postgres.log").read_text()
