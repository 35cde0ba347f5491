"""The managed cluster: how it comes to run, how it is set up, and what it recovers from.

Other tests take ports at the same time, so none here expects a particular one.
"""
import contextlib
import grp
import json
import os
import pwd
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import pytest

from support.cluster_files import reachable_by_nobody
from support.harness import (BIN_DIR, IS_ROOT, MAJOR, TIMEOUT, Home, descendants, is_alive, query,
                             wait_until)

pytestmark = pytest.mark.halved

RECORD = "local-postgres.json"
FAKE_MAJOR = "77"
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root runs Postgres as another user")


@pytest.fixture(scope="module")
def reused_home():
    with Home(PGSANDBOX_DURABLE=None) as made, made.sandbox() as sandbox:
        sandbox.sql("CREATE TABLE kept AS SELECT 42 AS n")
        made.kept = sandbox
        yield made


@pytest.fixture
def used(reused_home):
    """A home whose cluster runs and holds `kept`. Tests may stop or kill it, but lose nothing."""
    reused_home.run("local", "start", check=True)
    yield reused_home
    assert reused_home.kept.value("SELECT n FROM kept", profile="local") == 42


@pytest.fixture
def public_dir():
    """A directory that the cluster's user can read, whoever that is."""
    with tempfile.TemporaryDirectory(prefix="pgsb-bin-") as path:
        os.chmod(path, 0o755)
        yield Path(path)


def fake_install(path, initdb="exit 1", postgres=f"echo 'postgres (PostgreSQL) {FAKE_MAJOR}.0'"):
    path.mkdir(parents=True)
    for name, script in (("postgres", postgres), ("initdb", initdb)):
        (path / name).write_text(f"#!/bin/sh\n{script}\n")
        (path / name).chmod(0o755)
    path.chmod(0o755)
    path.parent.chmod(0o755)
    return path


def data_dir(home):
    return home.state / "postgres/data"


def postmaster(home):
    return int((data_dir(home) / "postmaster.pid").read_text().split("\n")[0])


def processes_in(directory):
    """{pid: parent} of the processes that work in a directory, as all of a server's do."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.path.samefile(process / "cwd", directory):
                fields = (process / "stat").read_text().rpartition(") ")[2].split()
                found[int(process.name)] = int(fields[1])
    return found


def assert_one_healthy_cluster(home):
    with home.sandbox() as sandbox:
        assert query(sandbox.url(), "SELECT current_user") == [(sandbox.role,)]
    running = processes_in(data_dir(home))
    assert [pid for pid, parent in running.items() if parent not in running] == [postmaster(home)]
    assert home.record()["phase"] == "started"


def local(home, *args, **options):
    """What `pgsandbox local` prints, as {label: value}."""
    lines = home.run("local", *args, check=True, **options).stdout.splitlines()
    return dict(line.split(": ", 1) for line in lines if ": " in line)


def local_error(home, *args, **options):
    (error,) = home.envelope("local", *args, "--json", **options)["errors"]
    return error


def edit_record(home, **changes):
    (home.state / RECORD).write_text(json.dumps({**home.record(), **changes}))


@contextlib.contextmanager
def restored(path):
    """Yields a file's text, and puts it back afterwards."""
    text = path.read_text()
    try:
        yield text
    finally:
        path.touch(0o600)
        path.write_text(text)


def kill_postmaster(home):
    pid = postmaster(home)
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid), "the postmaster is dead")
    return pid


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


# Lifetime and recovery

def test_it_outlives_the_clients_group_and_holds_none_of_its_pipes(used):
    local(used, "stop")
    read_end, write_end = os.pipe()
    with open(read_end, "rb"), used.mcp(pass_fds=[write_end]) as client:
        os.close(write_end)
        assert client.ok("list_databases")["databases"]
        pid = postmaster(used)
        theirs = {os.readlink(f"/proc/self/fd/{fd}") for fd in (
            read_end, client.process.stdin.fileno(), client.process.stdout.fileno(),
            client.stderr.fileno())}
        held = set()
        for fd in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                held.add(os.readlink(fd))
        assert held and not held & theirs
        os.killpg(client.process.pid, signal.SIGKILL)
        assert client.next_line() is None
    assert used.admin("SELECT 1") == [(1,)]
    assert postmaster(used) == pid


@pytest.mark.slow
def test_ten_first_calls_at_once(home):
    with ThreadPoolExecutor(10) as pool:
        created = list(pool.map(lambda _: home.ok("create_database"), range(10)))
    names = {sandbox["databaseName"] for sandbox in created}
    assert len(names) == 10
    assert names <= {name for (name,) in home.admin("SELECT datname FROM pg_database")}
    assert (home.state / "postgres/postgres.log").read_text().count("ready to accept") == 1
    assert_one_healthy_cluster(home)


@pytest.mark.slow
@pytest.mark.parametrize("kill", [os.killpg, os.kill], ids=["group", "supervisor"])
def test_kill_during_initdb(home, kill):
    with home.start("local", "start") as process:
        wait_until((data_dir(home) / "PG_VERSION").exists, "initdb has begun")
        started = descendants(process.pid)
        kill(process.pid, signal.SIGKILL)
    assert home.record()["phase"] == "initializing"
    assert_one_healthy_cluster(home)
    wait_until(lambda: not any(map(is_alive, started)), "nothing of the first call is left")
    assert home.admin("SELECT datname FROM pg_database WHERE datallowconn AND "
                      "has_database_privilege('public', oid, 'CONNECT')") == []


@pytest.fixture
def bystander():
    """A live process of the cluster's own user, which Postgres would take for a server."""
    as_owner = {"user": "nobody"} if IS_ROOT else {}
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd="/", **as_owner) as process:
        yield process


@pytest.mark.sampled(2)
@pytest.mark.parametrize("kind", ["dead", "live", "garbage", "empty"])
def test_stale_pid_file(used, bystander, kind):
    pid_file = data_dir(used) / "postmaster.pid"
    dead, _, rest = pid_file.read_bytes().partition(b"\n")
    socket_lock = used.state / f"postgres/run/.s.PGSQL.{used.record()['port']}.lock"
    local(used, "stop")
    for path in (pid_file, socket_lock):
        path.write_bytes({"dead": dead + b"\n" + rest, "live": b"%d\n" % bystander.pid + rest,
                          "garbage": b"\xff\x00-1\nnonsense", "empty": b""}[kind])
        shutil.chown(path, data_dir(used).stat().st_uid)
    assert local(used, "status")["Local Postgres"] == "stopped"
    assert local(used, "stop")["Local Postgres"] == "stopped"
    assert_one_healthy_cluster(used)
    assert bystander.poll() is None


@pytest.mark.slow
def test_an_mcp_server_recovers_from_a_killed_postmaster(used):
    with used.mcp() as client, client.sandbox() as sandbox:
        sandbox.sql("CREATE TABLE t AS SELECT 7 AS n")
        killed = kill_postmaster(used)
        assert sandbox.value("SELECT n FROM t") == 7
        assert postmaster(used) != killed
    assert_one_healthy_cluster(used)


@pytest.mark.slow
def test_a_busy_backend_of_a_killed_postmaster_is_ended(used):
    with contextlib.closing(psycopg2.connect(used.kept.url())) as conn:
        backend = conn.get_backend_pid()
        with ThreadPoolExecutor(1) as pool:
            try:
                pool.submit(conn.cursor().execute, "DO $$ BEGIN LOOP END LOOP; END $$")
                wait_until(lambda: used.admin("SELECT 1 FROM pg_stat_activity WHERE pid = %s AND "
                                              "query LIKE 'DO%%'", [backend]), "it is busy")
                kill_postmaster(used)
                assert_one_healthy_cluster(used)
                assert not is_alive(backend)
            finally:
                if backend in processes_in(data_dir(used)):
                    os.kill(backend, signal.SIGKILL)


@pytest.mark.slow
def test_taken_port(used):
    local(used, "stop")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, old = listener.getsockname()[1], used.record()
        edit_record(used, port=port,
                    adminUrl=old["adminUrl"].replace(f":{old['port']}/", f":{port}/"))
        assert used.kept.value("SELECT n FROM kept", profile="local") == 42
        assert query(used.kept.url(), "SELECT n FROM kept") == [(42,)]
        assert urlsplit(used.record()["adminUrl"]).port == used.record()["port"] != port
        assert_one_healthy_cluster(used)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):  # nobody offered it a password
            listener.accept()


def test_a_port_that_is_lost_on_one_address_during_the_start(home, public_dir):
    programs = public_dir / "bin"
    programs.mkdir()
    for program in BIN_DIR.iterdir():
        if program.name != "postgres":
            (programs / program.name).symlink_to(program)
    said, go = public_dir / "port", public_dir / "go"
    said.touch()
    said.chmod(0o666)
    (programs / "postgres").write_text(f"""#!/bin/sh
        [ "$3" = -p ] && echo "$4" >'{said}' && until [ -e '{go}' ]; do /bin/sleep 0.01; done
        exec '{BIN_DIR}/postgres' "$@"
        """)
    (programs / "postgres").chmod(0o755)
    env = {"PGSANDBOX_POSTGRES_BIN_DIR": programs, "PGSANDBOX_LISTEN_ADDRESSES": "127.0.0.2"}
    with home.start("local", "start", env=env) as process, contextlib.ExitStack() as stack:
        port = int(wait_until(said.read_text, "a port has been chosen"))
        stack.enter_context(socket.create_server(("127.0.0.2", port)))
        go.touch()
        errors = process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == 0, errors
    assert home.record()["port"] != port and home.admin("SELECT 1") == [(1,)]
    socket.create_connection(("127.0.0.2", home.record()["port"])).close()


@pytest.mark.slow
def test_a_removed_data_directory_is_made_anew(home):
    local(home, "init")
    shutil.rmtree(data_dir(home))
    assert local(home, "status")["Local Postgres"] == "not initialized"
    assert_one_healthy_cluster(home)


def changed(**changes):
    return lambda text: json.dumps({**json.loads(text), **changes})


@pytest.mark.sampled(4)
@pytest.mark.parametrize("damage, code", [
    pytest.param(None, "local_postgres_unavailable", id="missing"),
    pytest.param(lambda text: "", "state_unavailable", id="empty"),
    pytest.param(lambda text: text[:-20], "state_unavailable", id="cut"),
    pytest.param(lambda text: "[]", "state_unavailable", id="array"),
    pytest.param(lambda text: "{}", "state_unavailable", id="no members"),
    pytest.param(changed(phase="other"), "state_unavailable", id="phase"),
    pytest.param(changed(adminUrl="nonsense"), "state_unavailable", id="url"),
    pytest.param(changed(formatVersion="2"), "state_unavailable", id="format"),
    pytest.param(changed(formatVersion=2), "unsupported_format", id="newer"),
    pytest.param(changed(formatVersion=None, adminUrl="nonsense"), "state_unavailable", id="older"),
])
def test_a_bad_record_destroys_nothing(used, damage, code):
    path, pid = used.state / RECORD, postmaster(used)
    password = urlsplit(used.record()["adminUrl"]).password
    with restored(path) as text:
        if damage:
            path.write_text(damage(text))
        else:
            path.unlink()
        for error in (used.error("create_database"), local_error(used, "init")):
            assert error["code"] == code and RECORD in error["message"]
            assert password not in str(error)
        assert path.read_text() == damage(text) if damage else not path.exists()
    assert postmaster(used) == pid


# Binaries and versions

@pytest.mark.parametrize("kind", ["missing", "empty", "relative", "writable by all"])
def test_bad_bin_dir_is_named(home, public_dir, kind):
    fake_install(public_dir / "good")
    fake_install(public_dir / "open").chmod(0o777)
    value = {"missing": public_dir / "none", "empty": public_dir, "relative": "good",
             "writable by all": public_dir / "open"}[kind]
    error = local_error(home, "start", env={"PGSANDBOX_POSTGRES_BIN_DIR": value}, cwd=public_dir)
    assert error["code"] == "local_postgres_unavailable"
    assert "PGSANDBOX_POSTGRES_BIN_DIR" in error["message"] and str(value) in error["message"]
    assert local(home, "status")["Local Postgres"] == "not initialized"


@pytest.mark.slow
def test_a_failed_initdb_is_shown_and_can_be_tried_again(home, public_dir):
    fake = fake_install(public_dir / "bin", 'touch "${1#*=}/half"; echo the disk is full; exit 1')
    error = local_error(home, "start", env={"PGSANDBOX_POSTGRES_BIN_DIR": fake})
    assert "the disk is full" in error["message"]
    assert (data_dir(home) / "half").exists()
    assert_one_healthy_cluster(home)
    assert not (data_dir(home) / "half").exists()


@pytest.mark.parametrize("entry, found", [
    ("{}/plain/bin", True), (".", False), ("", False), ("../bin", False),
    ("{}/repo/bin", False), ("{}/node_modules/bin", False)])
def test_path_entries_that_a_project_controls_are_never_used(home, public_dir, entry, found):
    for name in ("plain", "repo", "node_modules"):
        fake_install(public_dir / name / "bin")
    (public_dir / "repo/.git").mkdir()
    result = home.envelope("tool", "list_profiles", cwd=public_dir / "plain/bin",
                           env={"PATH": entry.format(public_dir) + ":/usr/bin"})["result"]
    assert (FAKE_MAJOR in result["availablePostgresVersions"]) == found
    assert str(MAJOR) in result["availablePostgresVersions"]


def test_binaries_that_moved_are_found_again(used):
    local(used, "stop")
    edit_record(used, postgresBinDir="/nonexistent/bin")
    local(used, "start")
    assert used.record()["postgresBinDir"] == str(BIN_DIR)


def test_a_major_that_is_not_installed_leaves_nothing(home):
    for error in (home.error("create_database", postgresVersion=FAKE_MAJOR),
                  local_error(home, "start", "--postgres-version", FAKE_MAJOR)):
        assert error["code"] == "local_postgres_unavailable"
        assert f"PGSANDBOX_POSTGRES_{FAKE_MAJOR}_BIN_DIR" in error["hint"]
    assert list(home.state.iterdir()) == []


@pytest.mark.slow
def test_a_named_major_is_a_cluster_of_its_own(used):
    with used.sandbox(postgresVersion=str(MAJOR)) as sandbox:
        record = used.record(f"local-postgres-{MAJOR}.json")
        assert record["profileName"] == f"local-pg{MAJOR}"
        assert record["dataDir"] == str(used.state / f"postgres/versions/{MAJOR}/data")
        assert urlsplit(sandbox.url()).port == record["port"] != used.record()["port"]
        assert sandbox.value("SHOW server_version_num")[:2] == str(MAJOR)
    assert local(used, "stop", "--postgres-version", MAJOR)["Local Postgres"] == "stopped"
    assert processes_in(record["dataDir"]) == {}
    assert local(used, "status")["Local Postgres"] == "running"


def test_libpq_variables_do_not_steer_the_managed_cluster(shared_home):
    env = {"PGCHANNELBINDING": "require", "PGSSLMODE": "verify-full", "PGHOST": "/nonexistent"}
    assert shared_home.run("smoke-test", env=env).returncode == 0


@pytest.mark.slow
def test_a_running_server_starts_over_when_the_state_is_removed(home):
    with home.mcp() as mcp:
        mcp.ok("create_database")
        home.run("local", "stop", check=True)
        shutil.rmtree(home.state)
        assert mcp.sandbox().value("SELECT 1") == 1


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
