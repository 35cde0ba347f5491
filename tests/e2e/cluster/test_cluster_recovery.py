"""How long the managed cluster lives, and what it recovers from."""
import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import pytest

from support.harness import BIN_DIR, IS_ROOT, TIMEOUT, descendants, is_alive, query, wait_until
from support.managed_cluster import (RECORD, assert_one_healthy_cluster, data_dir, edit_record,
                                     kill_postmaster, local, local_error, postmaster, processes_in,
                                     restored)

pytestmark = pytest.mark.halved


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


@pytest.mark.slow
def test_a_running_server_starts_over_when_the_state_is_removed(home):
    with home.mcp() as mcp:
        mcp.ok("create_database")
        home.run("local", "stop", check=True)
        shutil.rmtree(home.state)
        assert mcp.sandbox().value("SELECT 1") == 1
