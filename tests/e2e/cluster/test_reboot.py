"""An unclean reboot: the server is ended without a shutdown, and the record is of another boot."""
import json
import os
import signal
import socket

import pytest

from support.harness import MAJOR, Home, is_alive, wait_until

CACHES = "SELECT database_name FROM pgsandbox_databases WHERE state = 'template'"


@pytest.fixture(scope="module")
def lived_in():
    with Home() as home:
        home.data = home.state / "postgres/data"
        with home.sandbox() as source:
            source.sql("CREATE TABLE kept AS SELECT 42 AS n")
            source.ok("create_template_from_sandbox", templateName="base")
        yield home


def crash(home):
    """Leaves the pid file, and no shutdown checkpoint."""
    home.run("local", "start", check=True)
    pid_file = home.data / "postmaster.pid"
    text, owner = pid_file.read_text(), pid_file.stat()
    os.kill(int(text.split()[0]), signal.SIGQUIT)
    wait_until(lambda: not is_alive(int(text.split()[0])), "Postgres has ended")
    pid_file.write_text(text)
    os.chown(pid_file, owner.st_uid, owner.st_gid)


def store(home, record):
    (home.state / "local-postgres.json").write_text(json.dumps(record))


def reboot(home):
    store(home, {**home.record(), "bootId": "00000000-0000-4000-8000-000000000000"})


def warnings(home, **options):
    envelope = home.envelope("list-databases", **options)
    assert envelope["ok"], envelope
    return " ".join(envelope["warnings"])


def doctor(home, **options):
    checks = home.envelope("doctor", "--json", **options)["result"]["checks"]
    return " ".join(c["message"] for c in checks if c["area"] == "server" and c["status"] != "ok")


def set_aside(home):
    return sorted(home.data.parent.glob("*.damaged"))


def from_template(home):
    made = home.ok("create_sandbox_from_template", templateName="base")
    return home.ok("run_sql", databaseId=made["databaseId"], sql="TABLE kept")["rows"]


@pytest.mark.slow
def test_a_kill_and_a_clean_stop_are_no_cause_for_a_warning(lived_in):
    crash(lived_in)
    assert warnings(lived_in) == ""
    lived_in.run("local", "stop", check=True)
    reboot(lived_in)
    assert warnings(lived_in) == doctor(lived_in) == ""


def test_it_warns_once_and_trusts_no_cache(lived_in):
    home, db = lived_in, lived_in.sandbox()
    caches = home.admin(CACHES)
    crash(home)
    reboot(home)
    found = db.call("run_sql", sql="SELECT 1")
    assert found["ok"] and "unclean reboot" in found["warnings"][0]
    assert warnings(home) == "" and "unclean reboot" in doctor(home)
    assert caches and home.admin(CACHES) == []
    assert from_template(home) == [{"n": 42}] and home.admin(CACHES) not in ([], caches)
    home.run("local", "stop", check=True)
    assert doctor(home) == ""


@pytest.mark.parametrize("before_boot", [False, True])
def test_a_record_without_a_boot_id_goes_by_the_clock(lived_in, before_boot):
    crash(lived_in)
    store(lived_in, {key: value for key, value in lived_in.record().items()
                     if key not in ("bootId", "durable", "uncleanReboot")})
    if before_boot:
        os.utime(lived_in.data / "postmaster.pid", (1, 1))
    assert ("unclean reboot" in warnings(lived_in)) == before_boot


def test_a_passing_cause_moves_nothing(lived_in):
    home, settings = lived_in, lived_in.data / "postgresql.conf"
    crash(home)
    reboot(home)
    text = settings.read_text()

    def fails(why, **options):
        envelope = home.envelope("list-databases", **options)
        assert why in envelope["errors"][0]["message"]
        assert "unclean reboot" in envelope["warnings"][0] and set_aside(home) == []

    settings.write_text(text + "shared_buffers = plenty\n")
    fails("shared_buffers")
    settings.write_text(text)
    (home.data / "global/pg_control").chmod(0)
    fails("Permission denied")
    (home.data / "global/pg_control").chmod(0o600)
    (home.data / "PG_VERSION").write_text("98\n")
    fails("98")  # no such binaries
    (home.data / "PG_VERSION").write_text(f"{MAJOR}\n")
    with socket.socket() as squatter:
        squatter.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if squatter.connect_ex(("127.0.0.1", home.record()["port"])):  # unless a test has it
            with socket.create_server(("127.0.0.1", home.record()["port"])):
                assert "unclean reboot" in warnings(home)
    assert set_aside(home) == []


@pytest.mark.slow
def test_a_cluster_that_will_not_start_is_moved_aside(lived_in):
    home, control = lived_in, lived_in.data / "global/pg_control"
    lost = home.sandbox()
    crash(home)
    control.write_bytes(bytes(8192))
    assert home.error("list_databases")["code"] == "local_postgres_unavailable"
    assert set_aside(home) == []  # without a reboot, the damage is not ours to explain

    (home.data / "postmaster.pid").touch()
    reboot(home)
    files = set(os.listdir(home.data / "base"))
    said = warnings(home)
    (aside,) = set_aside(home)
    assert str(aside) in said and str(aside) in doctor(home)
    assert set(os.listdir(aside / "base")) == files
    assert lost.error("run_sql", sql="SELECT 1")["code"] == "database_not_found"
    assert from_template(home) == [{"n": 42}] and warnings(home) == ""


@pytest.mark.sampled(1)
@pytest.mark.parametrize("name", ["pg_logical/replorigin_checkpoint", "base/{}/PG_VERSION",
                                  "base/{}/1259"])
def test_so_is_one_with_a_file_that_was_never_written(lived_in, name):
    home, before = lived_in, set_aside(lived_in)
    assert warnings(home) == ""
    ((oid,),) = home.admin("SELECT oid FROM pg_database WHERE datname = current_database()")
    home.admin("CHECKPOINT")  # or the WAL would write it again
    crash(home)
    reboot(home)
    (home.data / name.format(oid)).write_bytes(b"")
    said = warnings(home)
    (aside,) = set(set_aside(home)) - set(before)
    assert str(aside) in said
