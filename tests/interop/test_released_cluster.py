"""A cluster that the last release made, and may still be running."""
import contextlib
import os
import signal

import psycopg2
import pytest

from support.cluster_files import reachable_by_nobody
from support.harness import IS_ROOT, Home, is_alive, query, wait_until

SECRET = "value-of-a-row"


@pytest.fixture
def old():
    with Home(PGSANDBOX_DURABLE=None) as home:
        with home.as_released():
            home.box = home.sandbox()
            home.box.sql(f"CREATE TABLE t AS SELECT '{SECRET}' AS v")
            home.url = home.box.url()
        home.log = home.state / "postgres/postgres.log"
        fail_with_a_value(home)
        assert SECRET in home.log.read_text()
        assert not IS_ROOT or len(reachable_by_nobody(home)) == 3
        yield home


def fail_with_a_value(home):
    with pytest.raises(psycopg2.DataError):
        query(home.on_current_port(home.url), "SELECT v::int FROM t")


def assert_quiet(home):
    wait_until(lambda: home.admin("SHOW log_destination") == [("",)], "it has reloaded")
    fail_with_a_value(home)
    assert SECRET not in home.log.read_text()


@pytest.mark.parametrize("state", ["running", "stopped", "killed"])
def test_the_first_call_closes_it_and_empties_its_log(old, state):
    pid = int((old.state / "postgres/data/postmaster.pid").read_text().split("\n")[0])
    if state == "stopped":
        old.run("local", "stop", check=True)
    if state == "killed":
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_alive(pid), "the postmaster is dead")
    wait_until(lambda: state != "running" or old.admin(
        "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'") == [(1,)],
        "nobody else is connected")
    envelope = old.box.call("run_sql", sql="SELECT v FROM t")
    assert (envelope["result"]["rows"], envelope["warnings"]) == ([{"v": SECRET}], [])
    assert_quiet(old)
    assert old.admin("SHOW fsync") == [("on",)] and old.record()["durable"]
    assert not IS_ROOT or reachable_by_nobody(old) == []


def test_it_is_not_restarted_under_a_session(old):
    with contextlib.closing(psycopg2.connect(old.url)) as conn:
        warnings = old.call("list_databases")["warnings"]
        assert ["local stop" in warning for warning in warnings] == [True] * IS_ROOT
        assert_quiet(old)
        with conn.cursor() as session:
            session.execute("SHOW fsync")
            assert session.fetchall() == [("on",)] and old.record()["durable"]
    wait_until(lambda: old.call("list_databases")["warnings"] == [], "it has been restarted")
    assert not IS_ROOT or reachable_by_nobody(old) == []


def test_a_restart_does_not_take_away_an_address():
    with Home(PGSANDBOX_DURABLE=None) as home:
        with home.as_released():
            home.run("local", "start", env={"PGSANDBOX_LISTEN_ADDRESSES": "127.0.0.2"}, check=True)
        home.ok("list_databases")
        assert home.admin("SHOW listen_addresses") == [("127.0.0.1,127.0.0.2",)]
