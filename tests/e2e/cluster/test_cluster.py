"""The managed cluster: the commands that run it, and how it is set up.

Other tests take ports at the same time, so none here expects a particular one.
"""
import contextlib
import grp
import pwd
import socket
import stat
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import pytest

from support.cluster_files import reachable_by_nobody
from support.harness import BIN_DIR, IS_ROOT, MAJOR, query
from support.managed_cluster import (RECORD, assert_one_healthy_cluster, data_dir, edit_record,
                                     fake_install, local, local_error, postmaster, processes_in,
                                     restored)

pytestmark = pytest.mark.halved

needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root runs Postgres as another user")


# Commands

def test_status_and_stop_create_no_cluster(home):
    for args in ((), ("status",), ("stop",)):
        assert local(home, *args) == {"Local Postgres": "not initialized",
                                      "State root": str(home.state)}
    assert list(home.state.iterdir()) == []


@pytest.mark.slow
def test_each_action_can_be_repeated(home):
    for _ in range(2):
        assert local(home, "init")["Local Postgres"] == "initialized"
    password = urlsplit(home.record()["adminUrl"]).password
    assert local(home, "status")["Local Postgres"] == "stopped"
    assert processes_in(data_dir(home)) == {}

    block = local(home, "start")
    pid, port = postmaster(home), home.record()["port"]
    assert 65432 <= port <= 65535
    assert block == {
        "Local Postgres": "running", "Profile": "local", "Data dir": str(data_dir(home)),
        "Socket dir": str(home.state / "postgres/run"), "Port": str(port),
        "Config": str(home.state / RECORD),
        "Admin URL": home.record()["adminUrl"].replace(password, "****")}
    for action in ("start", "init", "status"):
        assert local(home, action) == block
    assert postmaster(home) == pid

    for _ in range(2):
        assert local(home, "stop") == {"Local Postgres": "stopped"}
        assert processes_in(data_dir(home)) == {}
    assert local(home, "status")["Local Postgres"] == "stopped"


def test_unknown_action_is_refused(home):
    assert home.run("local", "restart").returncode != 0
    assert not (home.state / RECORD).exists()


@pytest.mark.slow
def test_stop_does_not_wait_for_clients_and_use_starts_it_again(used):
    with contextlib.closing(psycopg2.connect(used.kept.url())) as conn:
        conn.cursor().execute("UPDATE kept SET n = 0")
        assert local(used, "stop") == {"Local Postgres": "stopped"}
    assert used.kept.value("SELECT n FROM kept") == 42


@pytest.mark.sampled(1)
@pytest.mark.parametrize("action", ["status", "init", "start"])
def test_a_start_that_was_not_recorded_is_noticed(used, action):
    """As when the client is killed between the server's start and the record's update."""
    true_record = used.record()
    edit_record(used, phase="stopped", port=1)
    assert local(used, action)["Port"] == str(true_record["port"])
    assert used.record() == true_record


# Set-up

def test_every_route_asks_for_scram(shared_home):
    record = shared_home.record()
    assert set(shared_home.admin("SELECT type, auth_method FROM pg_hba_file_rules "
                                 "WHERE auth_method <> 'reject'")) == {
        ("local", "scram-sha-256"), ("host", "scram-sha-256")}
    assert shared_home.admin("SELECT left(rolpassword, 14) FROM pg_authid WHERE rolsuper") == [
        ("SCRAM-SHA-256$",)]
    for host in (record["host"], record["socketDir"]):
        assert shared_home.admin("SELECT current_user", host=host) == [("pgsandbox_admin",)]
        with pytest.raises(psycopg2.OperationalError, match="password authentication failed"):
            shared_home.admin("SELECT 1", host=host, password="wrong")


def test_settings(durable_home):
    expected = {"fsync": "on", "listen_addresses": "127.0.0.1", "server_encoding": "UTF8",
                "password_encryption": "scram-sha-256", "synchronous_commit": "on",
                "port": str(durable_home.record()["port"])}
    settings = dict(durable_home.admin("SELECT name, setting FROM pg_settings"))
    assert {name: settings[name] for name in expected} == expected
    assert settings["server_version_num"][:2] == str(MAJOR)


def test_statistics_are_preloaded_where_installed(shared_home):
    installed = shared_home.admin(
        "SELECT name FROM pg_available_extensions WHERE name = 'pg_stat_statements'")
    assert shared_home.admin("SHOW shared_preload_libraries") == (installed or [("",)])


def test_it_starts_without_the_statistics_module(used, public_dir):
    without = fake_install(public_dir / "bin", postgres=(
        f'exec "{BIN_DIR}/postgres" "$@" -c dynamic_library_path=/nonexistent'))
    local(used, "stop")
    edit_record(used, postgresBinDir=str(without))
    local(used, "start")
    assert used.admin("SHOW shared_preload_libraries") == [("",)]
    local(used, "stop")


def test_restart_keeps_added_settings_and_rewrites_access_rules(used):
    settings, rules = data_dir(used) / "postgresql.conf", data_dir(used) / "pg_hba.conf"
    true_rules = rules.read_text()
    with restored(settings) as text:
        settings.write_text(text + "max_connections = 77")
        rules.write_text("local all all trust\n")
        local(used, "stop")
        local(used, "start")
        assert used.admin("SHOW max_connections") == [("77",)]
        assert settings.read_text().count("# BEGIN PGSandbox") == 1
        assert "trust" not in rules.read_text()
        used.ok("list_databases")  # which finds out who may create databases
        assert rules.read_text() == true_rules


def test_tls_settings_for_other_servers_stay_out_of_the_record(used):
    record = used.record()
    local(used, "start", env={"PGSSLROOTCERT": "/nonexistent", "PGCHANNELBINDING": "require"})
    assert used.record() == record


def test_a_server_that_will_not_start_shows_its_log(used):
    local(used, "stop")
    settings = data_dir(used) / "postgresql.conf"
    with restored(settings) as text:
        settings.write_text(text + "no_such_setting = 1\n")
        error = local_error(used, "start")
    assert error["code"] == "local_postgres_unavailable"
    assert "no_such_setting" in error["message"]


def test_only_the_record_holds_the_password(used):
    password = urlsplit(used.record()["adminUrl"]).password.encode()
    assert len(password) == 64
    files = [path for pattern in ("*", "postgres/*", "postgres/data/*")
             for path in used.state.glob(pattern) if path.is_file()]
    assert [path.name for path in files if password in path.read_bytes()] == [RECORD]
    for name in ("cmdline", "environ"):
        assert password not in Path(f"/proc/{postmaster(used)}/{name}").read_bytes()


@pytest.mark.slow
def test_first_use_with_a_broken_locale_and_a_lax_umask(home):
    broken = {name: "xx_XX.nonsense" for name in ("LANG", "LC_ALL", "LC_CTYPE", "TZ")}
    home.env.update(broken, PGDATA="/nonexistent", PGPORT="1")
    assert home.envelope("tool", "create_database", umask=0)["ok"]
    assert_one_healthy_cluster(home)
    assert home.admin("SELECT length('é'), current_setting('server_encoding')") == [(1, "UTF8")]
    expected = {".": 0o700, RECORD: 0o600, "local-postgres.lock": 0o600,
                "postgres": 0o710 if IS_ROOT else 0o700, "postgres/data": 0o700,
                "postgres/run": 0o711 if IS_ROOT else 0o700, "postgres/postgres.log": 0o600,
                "postgres/data/pg_hba.conf": 0o600}
    assert {name: stat.S_IMODE((home.state / name).stat().st_mode)
            for name in expected} == expected


@needs_root
def test_root_runs_postgres_unprivileged(shared_home):
    nobody = pwd.getpwnam("nobody")
    lines = Path(f"/proc/{postmaster(shared_home)}/status").read_text().splitlines()
    status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
    assert status["Uid"] == [str(nobody.pw_uid)] * 4
    (gid,) = set(status["Gid"])
    assert int(gid) not in [group.gr_gid for group in grp.getgrall()] + [nobody.pw_gid]
    assert status["Groups"] == [str(nobody.pw_gid)] and status["NoNewPrivs"] == ["1"]
    assert [int(status[key][0], 16) for key in ("CapEff", "CapPrm", "CapAmb")] == [0, 0, 0]
    assert stat.S_IMODE(shared_home.path.stat().st_mode) == 0o700
    with pytest.raises(psycopg2.Error, match="Permission denied"):
        shared_home.admin("SELECT pg_read_file(%s)", [str(shared_home.state / RECORD)])


@needs_root
def test_other_processes_of_its_user_reach_none_of_its_files(used):
    assert reachable_by_nobody(used) == []
    assert len(reachable_by_nobody(used, (used.state / "postgres").stat().st_gid)) == 3
    assert "/dev/shm" not in Path(f"/proc/{postmaster(used)}/maps").read_text()


@needs_root
@pytest.mark.parametrize("user", ["root", "no-such-user"])
def test_root_needs_another_user(home, user):
    error = local_error(home, "start", env={"PGSANDBOX_POSTGRES_USER": user})
    assert "PGSANDBOX_POSTGRES_USER" in error["message"]
    assert not (data_dir(home) / "PG_VERSION").exists()


@pytest.mark.slow
def test_any_home_path_will_do(home):
    """Longer than a socket's address and than Postgres's own paths, and awkward too."""
    home.state = home.path.joinpath("a 'b' \"$c\",\nd", *["x" * 200] * 6)
    home.env["PGSANDBOX_HOME"] = str(home.state)
    assert_one_healthy_cluster(home)
    home.run("local", "stop", check=True)
    assert processes_in(data_dir(home)) == {}


def test_libpq_variables_do_not_steer_the_managed_cluster(shared_home):
    env = {"PGCHANNELBINDING": "require", "PGSSLMODE": "verify-full", "PGHOST": "/nonexistent"}
    assert shared_home.run("smoke-test", env=env).returncode == 0


LISTEN = "PGSANDBOX_LISTEN_ADDRESSES"


def greeting(port, user, database):
    """The first answer to a client at 127.0.0.2. libpq cannot choose its own address."""
    body = b"\0\3\0\0" + f"user\0{user}\0database\0{database}\0\0".encode()
    with socket.create_connection(("127.0.0.2", port), source_address=("127.0.0.2", 0)) as client:
        client.sendall((len(body) + 4).to_bytes(4, "big") + body)
        return client.recv(4096)


def test_an_added_address_admits_sandboxes_but_not_the_admin(home):
    env = {LISTEN: " 127.0.0.2, 127.0.0.1,127.0.0.2"}
    home.run("local", "start", check=True)
    assert "needs a restart" in home.run("local", "start", env=env, check=True).stderr
    assert home.admin("SHOW listen_addresses") == [("127.0.0.1",)]
    home.run("local", "stop", check=True)
    for _ in range(2):
        assert "restart" not in home.run("local", "start", env=env, check=True).stderr
    port = home.record()["port"]
    with home.sandbox() as sandbox:
        assert query(sandbox.url(), "SELECT host(inet_server_addr())", host="127.0.0.2") == [
            ("127.0.0.2",)]
        assert b"SCRAM-SHA-256" in greeting(port, sandbox.role, sandbox.name)
    assert b"pg_hba.conf rejects" in greeting(port, "pgsandbox_admin", "pgsandbox")
    home.run("local", "stop", check=True)
    with socket.create_server(("127.0.0.2", port)):
        home.run("local", "start", env=env, check=True)
        assert home.record()["port"] != port
    home.run("local", "stop", check=True)
    home.run("local", "start", check=True)
    assert home.admin("SHOW listen_addresses") == [("127.0.0.1",)]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("value, why", [
    ("localhost", "no IP address"), ("*", "no IP address"), ("127.0.0.2/8", "no IP address"),
    ("127.0.0.2'\nfsync = on", "no IP address"), ("0.0.0.0", "one interface"),
    ("::", "one interface"), ("127.0.0.2,192.0.2.1", "cannot listen")])
def test_a_bad_listen_address_fails_the_start(used, value, why):
    used.run("local", "stop", check=True)
    (error,) = used.envelope("local", "start", "--json", env={LISTEN: value})["errors"]
    assert LISTEN in error["message"] and why in error["message"]
    assert not processes_in(data_dir(used))
