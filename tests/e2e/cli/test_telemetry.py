"""Telemetry, against a collector on loopback."""
import json
import platform
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from support.harness import IS_ROOT, PROGRAM, SANITIZED, TIMEOUT, descendants
from support.https_server import Https

pytestmark = pytest.mark.halved

COMMON = {"app": "pgsandbox", "os": "linux", "arch": platform.machine(),
          "$process_person_profile": False}
PROFILES = [{"name": name, "managedLocal": True} for name in ("one", "two")]


@pytest.fixture
def collector():
    with Https() as made:
        made.env = {"PGSANDBOX_TELEMETRY_URL": made.url + "/capture",
                    "PGSANDBOX_TELEMETRY_KEY": "test-key", "SSL_CERT_FILE": made.certificate}
        yield made


def properties(collector, event):
    """Those of the next event, but for what every event has and the time."""
    sent = collector.next_event()
    assert sorted(sent) == ["api_key", "distinct_id", "event", "properties"]
    assert (sent["event"], sent["api_key"]) == (f"pgsandbox_{event}", "test-key")
    found = sent["properties"]
    assert {key: found.pop(key) for key in COMMON} == COMMON and found.pop("version")
    assert event == "server_started" or found.pop("elapsedMs") >= 0
    return found


# Runs a command, adopts the processes that it leaves, and prints their wait statuses.
ADOPTER = """
import ctypes, os, subprocess, sys
assert ctypes.CDLL(None).prctl(36, 1, 0, 0, 0) == 0  # PR_SET_CHILD_SUBREAPER
subprocess.run(sys.argv[1:], capture_output=True)
left = []
try:
    while True:
        left.append(os.wait()[1])
except ChildProcessError:
    print(left)
"""


def adopter(home, env, *args):
    return subprocess.Popen([sys.executable, "-Sc", ADOPTER, PROGRAM, *args], cwd=home.path,
                            env=home.environment(env), stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE)


def serve_and_wait(home, env):
    """Starts and ends a server. The wait statuses of what outlived it, once that has ended too."""
    with adopter(home, env, "mcp") as process:
        return json.loads(process.communicate(timeout=TIMEOUT)[0])


def config(home, text):
    (home.path / "config.json").write_text(text)
    return {"PGSANDBOX_CONFIG": home.path / "config.json"}


def test_tools_are_reported_and_nothing_of_the_callers_leaves(shared_home, collector, tmp_path):
    with shared_home.mcp(env={**collector.env, "XDG_CONFIG_HOME": tmp_path}) as mcp:
        assert properties(collector, "server_started") == {"profileCount": 1}

        def reported():
            return properties(collector, "tool_completed")

        with mcp.sandbox(nameHint="marker", owner="marker", labels={"marker": "marker"}) as db:
            assert reported() == {
                "tool": "create_database", "success": True, "hasProfile": False,
                "hasPostgresVersion": False, "hasNameHint": True, "hasOwner": True,
                "hasTtlMinutes": False, "extensionCount": 0, "labelCount": 1,
                "includeCredentials": False}
            assert "marker" in db.sql_error("SELECT marker FROM marker", readonly=True)["message"]
            assert reported().items() >= {
                "tool": "run_sql", "success": False, "hasDatabaseId": True, "readonly": True,
                "hasDatabaseName": False, "hasDatabaseSelector": True}.items()
            url = db.url()
            assert reported()["includeCredentials"] is True
            mcp.ok("cleanup_expired", owner="marker", labels={"marker": 1}, dryRun="true")
            assert reported().items() >= {"hasOwnerFilter": True, "labelFilterCount": 1,
                                          "dryRun": True}.items()
            db.error("run_repo_command", repoPath="/marker", command=["marker"], stdin="marker",
                     connectionMode="marker", stdoutLimit="marker", tailLines=10 ** 12)
            found = reported()
            assert found["hasCommand"] and found["hasStdin"] and "connectionMode" not in found
            mcp.error("clone_database", sourceDatabaseUrl="marker", marker="marker")
            assert reported()["tool"] == "clone_database"
        assert reported()["tool"] == "delete_database"
    everything = "".join(collector.received)
    for private in ("marker", "SELECT", "exist", "://", db.id, db.name, url.split(":")[2][:64],
                    shared_home.path.name[-8:], f'"{socket.gethostname()}"'):
        assert private not in everything
    assert str(uuid.UUID((tmp_path / "pgsandbox/telemetry-id").read_text().strip())) in everything


def test_only_the_listed_commands_are_reported(home, collector, tmp_path):
    """The home is its own, since another test's leftovers could start a background cleanup."""
    home.run("local", "start", check=True)
    env = {**collector.env, "XDG_CONFIG_HOME": tmp_path}
    for args in (["local", "status"], ["list-databases"], ["upgrade", "--help"]):
        with adopter(home, env, *args) as process:
            assert process.communicate(timeout=TIMEOUT)[0] == b"[]\n"
    home.run("list-extensions", "--profile", "local", env=env, check=True)
    assert properties(collector, "cli_command_completed") == {
        "command": "list-extensions", "success": True, "hasAdminUrl": False, "hasProfile": True,
        "hasPostgresVersion": False, "hasDatabaseSelector": False}
    home.run("upgrade", "--dry-run", "--client", "zed", "--scope", "marker", "--admin-url",
             "postgresql://marker@127.0.0.1/marker", env=env)
    assert properties(collector, "cli_command_completed") == {
        "command": "upgrade", "success": False, "client": "zed", "dryRun": True,
        "hasAdminUrl": True, "hasPostgresVersion": False}
    assert "marker" not in "".join(collector.received)


def test_the_id_is_kept_and_is_never_other_text(home, collector):
    stored = home.path / ".config/pgsandbox/telemetry-id"
    ids = []
    for content in (None, None, "marker\n"):
        if content:
            stored.write_text(content)
        assert serve_and_wait(home, collector.env) == [0]
        ids.append(collector.next_event()["distinct_id"])
        assert stored.read_text() == f"{uuid.UUID(ids[-1])}\n"
    assert ids[0] == ids[1] != ids[2]
    assert stored.stat().st_mode & 0o777 == 0o600 and not home.state.exists()


def test_without_settings_or_with_an_opt_out_nothing_starts(home, collector):
    for change in [{"PGSANDBOX_TELEMETRY_URL": None}, {"PGSANDBOX_TELEMETRY_KEY": " "},
                   dict.fromkeys(collector.env), {"PGSANDBOX_TELEMETRY": "Off"},
                   {"PGSANDBOX_NO_TELEMETRY": "yes"}, {"PGSANDBOX_DISABLE_TELEMETRY": "true"},
                   {"DO_NOT_TRACK": "1", "PGSANDBOX_TELEMETRY": "1"}, {"DO_NOT_TRACK": "please"},
                   {"PGSANDBOX_TELEMETRY_URL": collector.url.replace("https", "http")}]:
        assert serve_and_wait(home, {**collector.env, **change}) == [], change
    with home.mcp() as mcp:
        assert list(descendants(mcp.process.pid).values()) == ["pgsb-front"]
    assert collector.received == [] and list(home.path.iterdir()) == []
    serve_and_wait(home, {**collector.env, "DO_NOT_TRACK": "0"})
    assert len(collector.received) == 1


def test_the_configuration_file_can_opt_out(home, collector):
    for text in [*(json.dumps({"profiles": PROFILES, "telemetry": setting}) for setting in (
            {"enabled": False}, {"enabled": "no"}, {"enable": False}, False)), "{", "[]", None]:
        env = config(home, text) if text else {"PGSANDBOX_CONFIG": home.path / "missing"}
        assert serve_and_wait(home, {**collector.env, **env, "PGSANDBOX_TELEMETRY": "1"}) == [0]
    assert collector.received == [] and not (home.path / ".config").exists()
    for more in ({}, {"telemetry": {"enabled": True}}):
        env = config(home, "\ufeff// ours\r\n" + json.dumps({"profiles": PROFILES, **more}))
        serve_and_wait(home, {**collector.env, **env})
        assert properties(collector, "server_started") == {"profileCount": 2}


def test_a_collector_that_hangs_holds_up_nothing(home, collector):
    collector.answering.clear()
    with home.mcp(env=collector.env) as mcp:
        # More events than the channel holds; at 750 ms each, waiting would take minutes.
        for _ in range(400):
            mcp.error("run_sql")
    assert mcp.process.returncode == 0 and len(collector.received) < 40


def test_a_command_ends_and_frees_its_pipes_before_its_event_is_answered(home, collector):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(TIMEOUT)
        home.run("upgrade", "--dry-run", env={
            **collector.env, "PGSANDBOX_TELEMETRY_URL":
            f"https://127.0.0.1:{silent.getsockname()[1]}"})
        with silent.accept()[0] as connection:
            connection.settimeout(TIMEOUT)
            assert connection.recv(1 << 16)  # the start of the handshake
            connection.setblocking(False)
            with pytest.raises(BlockingIOError):  # so the worker still waits, after we are back
                connection.recv(1)
            connection.settimeout(TIMEOUT)
            while connection.recv(1 << 16):  # and it gives up
                pass


@pytest.mark.skipif(not IS_ROOT, reason="only root can look into an untraceable process")
def test_only_the_net_worker_maps_libcurl_and_it_holds_no_secret(home, collector):
    url = "postgresql://admin:marker-password@127.0.0.1/postgres"
    env = config(home, json.dumps({"profiles": [{"name": "own", "adminUrl": url}]}))
    if not SANITIZED:  # whose runtime keeps its own copy of the environment
        env["PGPASSWORD"] = "marker-password"
    with adopter(home, {**collector.env, **env}, "mcp") as process:
        collector.next_event()
        processes = {comm: Path(f"/proc/{pid}") for pid, comm in descendants(process.pid).items()}
        assert [comm for comm, proc in processes.items()
                if "libcurl" in (proc / "maps").read_text()] == ["pgsb-net"]
        net = processes["pgsb-net"]
        assert "Seccomp:\t2" in (net / "status").read_text()
        assert {str(fd.readlink()).split(":")[0] for fd in (net / "fd").iterdir()} <= {
            "/dev/null", "socket", "pipe", "anon_inode"}
        assert memory_holds(net, b"test-key") and not memory_holds(net, b"marker-password")
        process.communicate(timeout=TIMEOUT)


def memory_holds(proc, marker):
    with open(proc / "mem", "rb", buffering=0) as memory:
        for line in (proc / "maps").read_text().splitlines():
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            if line.split()[1].startswith("rw") and end - start < 1 << 26:  # not ASan's shadow
                memory.seek(start)
                if marker in memory.read(end - start):
                    return True
    return False
