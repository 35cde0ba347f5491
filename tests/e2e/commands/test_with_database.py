"""with-database behaves like env(1), on pipes and on a terminal."""
import contextlib
import fcntl
import json
import os
import re
import select
import signal
import struct
import termios

import pytest

from support.harness import TIMEOUT, check_stderr

pytestmark = pytest.mark.halved

REPORT_KEYS = ["schemaVersion", "status", "sandbox", "requestedExtensions", "command", "cleanup"]
WAIT = "echo ready; while :; do sleep 0.05; done"
JSON = ("--result-format", "json")


class Wrapper:
    """Runs with-database in a repository of its own, and deletes the sandboxes that it keeps."""

    def __init__(self, home, path):
        self.home, self.path = home, path
        self.args = ("with-database", "--owner", path.name)

    def run(self, *args, **options):
        return self.home.run(*self.args, *args, cwd=self.path, **options)

    def report(self, *args, **options):
        done = self.run(*JSON, *args, **options)
        return done.returncode, json.loads(done.stdout)

    @contextlib.contextmanager
    def start(self, *args, **options):
        with self.home.start(*self.args, *args, cwd=self.path, bufsize=0, **options) as process:
            try:
                yield process
            finally:
                process.kill()

    def sandboxes(self):
        listed = self.home.ok("list_databases", owner=self.path.name)
        return [entry["databaseId"] for entry in listed["databases"]]


def read_until(fd, text):
    seen = b""
    while text.encode() not in seen:
        assert select.select([fd], [], [], TIMEOUT)[0], seen
        seen += (byte := os.read(fd, 1))
        assert byte, seen
    return seen.decode()


def finish(process):
    """The exit code, and the rest of the output."""
    out, err = process.communicate(timeout=TIMEOUT)
    check_stderr((err or b"").decode())
    return process.returncode, out


@pytest.fixture
def wrapper(durable_home, tmp_path):
    made = Wrapper(durable_home, tmp_path)
    yield made
    for database_id in made.sandboxes():
        durable_home.ok("delete_database", databaseId=database_id)


def test_output_is_live_and_redacted(wrapper):
    script = 'echo "$DATABASE_URL"; read a; echo "$a $PGPASSWORD" >&2; cat'
    with wrapper.start("--", "sh", "-c", script) as process:
        assert read_until(process.stdout.fileno(), "\n") == "[REDACTED]\n"
        data = b"\xff\0" * 100000 + b"postgres"
        out, err = process.communicate(b"hello\n" + data, timeout=TIMEOUT)
    assert process.returncode == 0 and out == data and b"hello [REDACTED]\n" in err
    assert wrapper.sandboxes() == []


@pytest.mark.parametrize("script, code", [("exit 42", 42), ("kill -USR1 $$", 138)])
def test_exit_code_is_the_childs(wrapper, script, code):
    assert wrapper.run("--", "sh", "-c", script).returncode == code


def test_arguments_are_the_childs(wrapper):
    words = ["--help", "--json", "--cleanup", "keep", "--", "", " a\nb ", "--version", "-h"]
    assert wrapper.run("--", "printf", "%s|", *words).stdout == "|".join(words) + "|"


def test_environment_is_inherited(wrapper):
    env = {"MINE": "kept", "DIRECT_URL": "postgres://u:secret@db.invalid/d", "PGSERVICE": "shared"}
    done = wrapper.run("--database-url-env", "APP_URL", "--", "sh", "-c",
                       'echo "$MINE,$DIRECT_URL,$PGSERVICE,$APP_URL"', env=env)
    assert done.stdout == "kept,,,[REDACTED]\n"
    assert "DIRECT_URL, PGSERVICE" in done.stderr and "secret" not in done.stderr


def test_child_has_default_signals(wrapper):
    out = wrapper.run("--", "cat", "/proc/self/status").stdout
    assert [int(mask, 16) & 0x7fffffff for mask in re.findall(r"Sig(?:Blk|Ign):\s(\w+)", out)] == [
        0, 0]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT"])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_signals_are_forwarded(wrapper, name, send):
    with wrapper.start("--", "sh", "-c", f"trap 'echo caught; exit 7' {name}; {WAIT}") as process:
        read_until(process.stdout.fileno(), "ready\n")
        send(process.pid, signal.Signals["SIG" + name])
        assert finish(process) == (7, b"caught\n")
    assert wrapper.sandboxes() == []


def test_nohup_is_respected(wrapper):
    with wrapper.start("--cleanup", "on-success", "--", "sh", "-c", "echo ready; cat",
                       preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
        read_until(process.stdout.fileno(), "ready\n")
        os.killpg(process.pid, signal.SIGHUP)
        assert finish(process) == (0, b"")
    assert wrapper.sandboxes() == []


def test_closed_stdout_ends_the_child(wrapper):
    with wrapper.start("--", "yes") as process:
        read_until(process.stdout.fileno(), "y\n")
        process.stdout.close()
        assert process.wait(TIMEOUT) == 128 + signal.SIGPIPE
    assert wrapper.sandboxes() == []


def test_lost_output_is_a_failure(wrapper):
    with open("/dev/full", "w") as full:
        done = wrapper.run("--", "echo", "lost", stdout=full)
    assert done.returncode == 1 and "No space left on device" in done.stderr


@pytest.mark.sampled(2)
@pytest.mark.parametrize("policy, code, status, kept", [
    ("always", 0, "succeeded", False), ("always", 3, "child-failed", False),
    ("on-success", 0, "succeeded", False), ("on-success", 3, "child-failed", True),
    ("keep", 0, "retained", True),
])
def test_report_and_cleanup(wrapper, policy, code, status, kept):
    exited, report = wrapper.report("--cleanup", policy, "--", "sh", "-c",
                                    f"cat; echo $PGPASSWORD >&2; exit {code}", stdin="in")
    assert list(report)[:6] == REPORT_KEYS
    assert (exited, report["schemaVersion"], report["status"]) == (code, 1, status)
    assert list(report["sandbox"]) == [
        "databaseId", "databaseName", "profile", "postgresVersion", "expiresAt"]
    assert list({**report["command"], "elapsedMs": 0}.items()) == [
        ("exitCode", code), ("signal", None), ("timedOut", False), ("elapsedMs", 0),
        ("stdout", "in"), ("stderr", "[REDACTED]\n"), ("stdoutTruncated", False),
        ("stderrTruncated", False), ("connected", False), ("blockedConnections", [])]
    assert list(report["cleanup"].items()) == [
        ("policy", policy), ("attempted", not kept), ("deleted", not kept), ("retained", kept),
        ("alreadyAbsent", False)]
    assert wrapper.sandboxes() == [report["sandbox"]["databaseId"]] * kept


@pytest.mark.sampled(3)
@pytest.mark.parametrize("args, code", [
    (["--repo-path", "missing", "--", "true"], "repo_not_found"),
    (["--", *["true"] * 257], "unclear_command"),
    (["--database-url-env", "PATH", "--", "true"], "invalid_env_alias"),
    ([*(f"--database-url-env=A{i}" for i in range(17)), "--", "true"], "too_many_env_aliases"),
    (["--connection-mode", "pigeon", "--", "true"], "invalid_connection_mode"),
    (["--connection-mode", "direct", "--database-url-scheme", "1", "--", "true"],
     "invalid_arguments"),
    (["--", "no-such-program"], "child_spawn_failed"),
])
def test_child_spawn_failed(wrapper, args, code):
    exited, report = wrapper.report(*args)
    assert (exited, report["status"], report["command"]) == (1, "child-spawn-failed", None)
    assert report["commandErrorCode"] == code
    assert report["cleanup"]["deleted"] == (code == "child_spawn_failed")


def test_provision_failed(wrapper):
    exited, report = wrapper.report("--profile", "missing", "--", "true")
    assert (exited, report["status"], report["sandbox"]) == (1, "provision-failed", None)
    assert report["provisionErrorCode"] == "lifecycle_failed"


def test_timed_out(wrapper):
    exited, report = wrapper.report("--timeout-seconds", "0", "--", "sleep", "600")
    assert (exited, report["status"], report["command"]["timedOut"]) == (124, "timed-out", True)


@contextlib.contextmanager
def paused(wrapper):
    """A run with a JSON report whose child has started, and ends when its input does."""
    os.mkfifo(wrapper.path / "started")
    started = os.open(wrapper.path / "started", os.O_RDWR)
    with open(started), wrapper.start(*JSON, "--", "sh", "-c", "echo >started; cat") as process:
        read_until(started, "\n")
        yield process


def test_interrupted(wrapper):
    with paused(wrapper) as process:
        process.terminate()
        process.wait(TIMEOUT)
        exited, out = finish(process)
    report = json.loads(out)
    assert (exited, report["status"], report["command"]["signal"]) == (143, "interrupted", 15)
    assert report["cleanup"]["deleted"]


def test_already_absent(wrapper):
    with paused(wrapper) as process:
        wrapper.home.ok("delete_database", databaseId=wrapper.sandboxes()[0])
        exited, out = finish(process)
    cleanup = json.loads(out)["cleanup"]
    assert (exited, cleanup["deleted"], cleanup["alreadyAbsent"]) == (0, True, True)


@pytest.mark.slow
def test_cleanup_failed(home, server, tmp_path):
    home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = url = server.new_admin()
    admin = url.rpartition("/")[2]
    with paused(Wrapper(home, tmp_path)) as process:
        server.sql(f"ALTER ROLE {admin} NOLOGIN")
        server.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s",
                   [admin])
        exited, out = finish(process)
    report = json.loads(out)
    assert (exited, report["status"]) == (1, "cleanup-failed")
    assert report["cleanup"]["retained"] and report["cleanup"]["errorCode"] == "cleanup-failed"


def resize(fd, rows, columns):
    fcntl.ioctl(fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))


@contextlib.contextmanager
def on_terminal(wrapper, *command):
    """Gives the process and the user's side. The terminal must be left as it was found."""
    master, slave = os.openpty()
    with open(master), open(slave):
        resize(master, 31, 97)
        before = termios.tcgetattr(slave)
        with wrapper.start("--", *command, stdin=slave, stdout=slave, stderr=slave,
                           preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as process:
            yield process, master
        assert termios.tcgetattr(slave) == before
    assert wrapper.sandboxes() == []


def test_terminal_size_and_ctrl_c(wrapper):
    script = ("trap 'stty size' WINCH; test -t 0 -a -t 1 -a -t 2 && stty size </dev/tty; "
              "echo $PGPASSWORD; " + WAIT)
    with on_terminal(wrapper, "sh", "-c", script) as (process, user):
        assert read_until(user, "ready\r\n").endswith("31 97\r\n[REDACTED]\r\nready\r\n")
        resize(user, 40, 120)
        read_until(user, "40 120\r\n")
        os.write(user, b"\x03")
        assert process.wait(TIMEOUT) == 130


def test_interactive_psql(wrapper):
    with on_terminal(wrapper, "psql", "-XAt", "-P", "pager=off") as (process, user):
        read_until(user, "=> ")
        os.write(user, b"SELECT 6 * 7 || '!';\r")
        read_until(user, "42!")
        read_until(user, "=> ")
        os.write(user, b"p")  # how the URL starts, and still echoed
        read_until(user, "p")
        os.write(user, b"\x15\\q\r")
        assert process.wait(TIMEOUT) == 0


def test_terminal_is_restored_after_a_signal(wrapper):
    with on_terminal(wrapper, "sh", "-c", "stty raw -echo; " + WAIT) as (process, user):
        read_until(user, "ready")
        process.send_signal(signal.SIGHUP)
        assert process.wait(TIMEOUT) == 129


def test_terminal_is_restored_when_nothing_ran(wrapper):
    with on_terminal(wrapper, "no-such-program") as (process, user):
        read_until(user, "cannot run no-such-program")
        assert process.wait(TIMEOUT) == 1


def test_writes_fail_once_the_terminal_is_gone(wrapper):
    master, slave = os.openpty()
    with open(slave), wrapper.start("--", "sh", "-c", "trap '' HUP; yes; exit 9",
                                    stdin=slave, stdout=slave) as process:
        read_until(master, "y\r\n")
        os.close(master)
        assert process.wait(TIMEOUT) == 9
    assert wrapper.sandboxes() == []
