"""fsync on the managed cluster, and what an unclean reboot does to one that ran without it."""
import contextlib
import json
import os
import shutil
import signal

import psycopg2
import pytest

from support.harness import Home, is_alive, wait_until

pytestmark = pytest.mark.halved

DEFAULT = {"PGSANDBOX_DURABLE": None}  # a test's home opts out
CACHES = "SELECT database_name FROM pgsandbox_databases WHERE state = 'template'"


@pytest.fixture(scope="module")
def lived_in():
    with Home() as home:
        home.data = home.state / "postgres/data"
        with home.sandbox() as source:
            source.sql("CREATE TABLE kept AS SELECT 42 AS n")
            source.ok("create_template_from_sandbox", templateName="base")
        yield home


@pytest.fixture
def opted_out(lived_in):
    """The home, with its cluster running without fsync."""
    if lived_in.record()["durable"]:
        lived_in.run("local", "stop", check=True)
    lived_in.run("local", "start", check=True)
    return lived_in


def crash(home):
    """Leaves the pid file, and no shutdown checkpoint."""
    pid_file = home.data / "postmaster.pid"
    text, owner = pid_file.read_text(), pid_file.stat()
    os.kill(int(text.split()[0]), signal.SIGQUIT)
    wait_until(lambda: not is_alive(int(text.split()[0])), "Postgres has ended")
    pid_file.write_text(text)
    os.chown(pid_file, owner.st_uid, owner.st_gid)


def reboot(home):
    record = {**home.record(), "bootId": "00000000-0000-4000-8000-000000000000"}
    (home.state / "local-postgres.json").write_text(json.dumps(record))


def fsync(home):
    return home.admin("SHOW fsync")[0][0]


def warnings(home, **options):
    envelope = home.envelope("list-databases", **options)
    assert envelope["ok"], envelope
    return " ".join(envelope["warnings"])


def doctor(home, **options):
    checks = home.envelope("doctor", "--json", **options)["result"]["checks"]
    return " ".join(c["message"] for c in checks if c["area"] == "server" and c["status"] != "ok")


def from_template(home):
    made = home.ok("create_sandbox_from_template", templateName="base")
    return home.ok("run_sql", databaseId=made["databaseId"], sql="TABLE kept")["rows"]


def test_it_is_on_by_default(durable_home):
    assert fsync(durable_home) == "on" and durable_home.record()["durable"]
    assert durable_home.admin("SHOW synchronous_commit") == [("on",)]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("first", ["list-databases", "delete-database"])
def test_a_running_cluster_gets_it_and_keeps_it(opted_out, first):
    home, db = opted_out, opted_out.sandbox()
    flags = ("--database-id", home.sandbox().id) if first == "delete-database" else ()
    with contextlib.closing(psycopg2.connect(db.url())) as conn, conn.cursor() as session:
        assert fsync(home) == "off"
        envelope = home.envelope(first, *flags, env=DEFAULT)
        assert envelope["ok"] and envelope["warnings"] == [] and home.record()["durable"]
        session.execute("SHOW fsync")
        assert session.fetchall() == [("on",)]
    home.run("local", "start", check=True)
    assert warnings(home) == "" and fsync(home) == "on"
    crash(home)
    reboot(home)
    assert warnings(home) == "" and fsync(home) == "off" and not home.record()["durable"]


def test_a_setting_that_overrides_it_is_reported(opted_out):
    home = opted_out
    home.admin("ALTER SYSTEM SET fsync = off")
    try:
        assert "without fsync" in warnings(home, env=DEFAULT)
        assert "without fsync" in doctor(home, env=DEFAULT)
    finally:
        home.admin("ALTER SYSTEM RESET fsync")


@pytest.mark.slow
def test_a_kill_and_a_clean_stop_are_no_cause_for_a_warning(opted_out):
    crash(opted_out)
    assert warnings(opted_out) == ""
    opted_out.run("local", "stop", check=True)
    reboot(opted_out)
    assert warnings(opted_out, env=DEFAULT) == "" and fsync(opted_out) == "on"


def test_an_unclean_reboot_warns_once_and_trusts_no_cache(opted_out):
    home, db = opted_out, opted_out.sandbox()
    caches = home.admin(CACHES)
    crash(home)
    reboot(home)
    found = db.call("run_sql", sql="SELECT 1")
    assert found["ok"] and "unclean reboot" in found["warnings"][0]
    assert warnings(home) == ""
    assert caches and home.admin(CACHES) == []
    assert from_template(home) == [{"n": 42}] and home.admin(CACHES) not in ([], caches)


@pytest.mark.slow
def test_the_warning_says_how_to_replace_a_cluster_that_will_not_start(opted_out):
    home = opted_out
    crash(home)
    reboot(home)
    (home.data / "global/pg_control").write_bytes(bytes(8192))
    for _ in range(2):
        envelope = home.envelope("list-databases")
        assert envelope["errors"][0]["code"] == "local_postgres_unavailable"
        assert f"remove {home.data}" in envelope["warnings"][0]
    home.run("local", "stop", check=True)
    shutil.rmtree(home.data)
    assert warnings(home) == "" and from_template(home) == [{"n": 42}]
