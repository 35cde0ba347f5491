"""Drives the real program against real Postgres, in homes that are thrown away."""
import atexit
import contextlib
import glob
import json
import os
import pty
import queue
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import psycopg2
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PGSANDBOX_TEST_BUILD", ROOT / "build"))
PROGRAM = str(BUILD / "pgsandbox")
RELEASED = BUILD / "released" / "build" / "pgsandbox"  # the last release, for `make test-interop`
SANITIZED = BUILD.name in ("sanitize", "threads")
SEED = int(os.environ.get("SEED", 1))  # chooses the sample of each long table, and what to kill
IS_ROOT = os.geteuid() == 0
TIMEOUT = 60  # seconds before a test gives up on a hang; no test measures against it
SPARE = "_spare_[0-9a-f]{10}(_role)?$"  # matches the warm pool's databases and roles
DEFERRED = ("SELECT database_name FROM pgsandbox_databases "  # deleted, and not yet dropped
            "WHERE deleted_at IS NULL AND expires_at = '-infinity'")

# Set PGSANDBOX_POSTGRES_BIN_DIR to run the suite on another major.
BIN_DIR = Path(os.environ.get("PGSANDBOX_POSTGRES_BIN_DIR") or max(
    glob.glob("/usr/lib/postgresql/*/bin/postgres"), default="/usr/bin/postgres",
    key=lambda path: int(path.split("/")[4])).removesuffix("/postgres"))
MAJOR = int(subprocess.check_output([BIN_DIR / "postgres", "--version"], text=True)
            .split()[2].split(".")[0])


def wait_until(condition, what):
    """Polls `condition` until it is true, and returns its value. `what` ends "waiting until"."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < TIMEOUT, f"gave up waiting until {what}"
        time.sleep(min(0.01 + waited / 8, 0.1))  # a poll may be a login, which takes a core's time
    return value


def check_stderr(text):
    """Fails on any sign of a crash, since a worker can crash without failing a call."""
    for sign in ("ERROR: AddressSanitizer", "ThreadSanitizer", "runtime error:", "Bad system call",
                 "Segmentation"):
        assert sign not in text, text


def query(url, sql, params=None, **overrides):
    """Runs SQL on a new connection, and returns its rows, or None if it gives none."""
    with contextlib.closing(psycopg2.connect(url, **overrides)) as conn:
        conn.autocommit = True
        with conn.cursor() as cursor:
            cursor.execute(sql, params)
            return cursor.fetchall() if cursor.description else None


def descendants(pid):
    """{pid: comm} of the live processes below this one."""
    found = {}
    for children in glob.glob(f"/proc/{pid}/task/*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, Path(children).read_text().split()):
                if is_alive(child):
                    found[child] = Path(f"/proc/{child}/comm").read_text().strip()
                    found.update(descendants(child))
    return found


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def postmasters(path):
    """The pids of the servers that run beneath `path`. A dedicated one's pid file has no use."""
    parents = {}
    for process in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(f"{process}/cwd").startswith(f"{path}/"):
                name, _, rest = Path(process, "stat").read_text().rpartition(") ")
                if name.endswith("(postgres"):
                    parents[int(process[6:])] = int(rest.split()[1])
    return [pid for pid, parent in parents.items() if parent not in parents]


def on_terminal(home, *args, env=None, errors_too=True):
    """Runs the program with its output on a pty; returns its exit status and that output."""
    master, slave = pty.openpty()
    shown = b""
    with home.start(*args, stdout=slave, env=env, **({"stderr": slave} if errors_too else {})) \
            as process, open(master, "rb", buffering=0) as screen:
        os.close(slave)
        with contextlib.suppress(OSError):  # EIO is how a pty ends
            while chunk := screen.read(4096):
                shown += chunk
        check_stderr((shown if errors_too else process.stderr.read()).decode())
    return process.returncode, shown.decode().replace("\r\n", "\n")


class Tools:
    """Calls tools and checks the outcome. A subclass defines call(), which returns an envelope."""

    def ok(self, tool, **arguments):
        """Returns the result of a call that must succeed."""
        envelope = self.call(tool, **arguments)
        assert envelope["ok"] and envelope["errors"] == [], str(envelope)[:2000]
        return envelope["result"]

    def error(self, tool, **arguments):
        """Returns the one error of a call that must fail."""
        envelope = self.call(tool, **arguments)
        assert not envelope["ok"] and len(envelope["errors"]) == 1, str(envelope)[:2000]
        return envelope["errors"][0]

    def sandbox(self, **arguments):
        return Sandbox(self, self.ok("create_database", **arguments))


class Sandbox:
    """A sandbox, which passes its id to each tool. It is deleted on leaving a `with` block."""

    def __init__(self, tools, created):
        self.tools, self.created = tools, created
        self.id, self.name = created["databaseId"], created["databaseName"]
        self.role = created["roleName"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        envelope = self.call("delete_database")
        assert envelope["ok"] or envelope["errors"][0]["code"] == "database_not_found", envelope

    def call(self, tool, **arguments):
        return self.tools.call(tool, databaseId=self.id, **arguments)

    def ok(self, tool, **arguments):
        return self.tools.ok(tool, databaseId=self.id, **arguments)

    def error(self, tool, **arguments):
        return self.tools.error(tool, databaseId=self.id, **arguments)

    def sql(self, sql, **arguments):
        return self.ok("run_sql", sql=sql, **arguments)

    def sql_error(self, sql, **arguments):
        return self.error("run_sql", sql=sql, **arguments)

    def value(self, sql, **arguments):
        """The one value that a query returns."""
        (row,) = self.sql(sql, **arguments)["rows"]
        (value,) = row.values()
        return value

    def url(self):
        return self.ok("get_connection_string", includeCredentials=True)["connectionString"]


class Home(Tools):
    """A HOME and a PGSANDBOX_HOME. Calls tools through the CLI; stops its clusters at the end.

    The warm pool is off, since its refills would show up in lists of processes and of databases.
    So is fsync, for speed, and a delete then drops at once. For the program's own defaults, pass
    PGSANDBOX_POOL_SIZE=None and PGSANDBOX_DURABLE=None.
    """

    program = PROGRAM

    def __init__(self, **env):
        self.path = Path(tempfile.mkdtemp(prefix="pgsb tést "))
        self.state = self.path / "state"
        self.env = {"HOME": str(self.path), "PGSANDBOX_HOME": str(self.state),
                    "PATH": "/usr/bin:/bin", "PGSANDBOX_SECCOMP": "kill",
                    "PGSANDBOX_POOL_SIZE": "0", "PGSANDBOX_DURABLE": "0"}
        if "PGSANDBOX_POSTGRES_BIN_DIR" in os.environ:
            self.env["PGSANDBOX_POSTGRES_BIN_DIR"] = str(BIN_DIR)
        self.env.update(env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        def gone():
            # A refill may be making one more dedicated cluster, until it finds its server down.
            running = postmasters(self.path)
            for pid in running:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGQUIT)
            if not running:
                shutil.rmtree(self.path, ignore_errors=True)
            return not running and not self.path.exists()
        wait_until(gone, "Postgres has stopped, and the home is removed")

    def cluster_of(self, sandbox_id):
        """The directory of a dedicated sandbox's cluster."""
        return self.state / "postgres/dedicated" / sandbox_id

    @contextlib.contextmanager
    def as_released(self):
        """Inside the `with` block, this home runs the last release instead of this build."""
        if not RELEASED.exists():
            pytest.skip("the last release is built from git history, which this copy lacks")
        self.program = str(RELEASED)
        try:
            yield self
        finally:
            del self.program

    def environment(self, env=None):
        """The home's variables, overridden by `env`, in which None unsets one."""
        return {k: str(v) for k, v in {**self.env, **(env or {})}.items() if v is not None}

    def start(self, *args, env=None, **options):
        """Starts the program with pipes, and returns its Popen."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                   "cwd": self.path, "start_new_session": True, **options}
        return subprocess.Popen([self.program, *map(str, args)], env=self.environment(env),
                                **options)

    def run(self, *args, env=None, stdin="", check=False, **options):
        """Runs the program to its end, and returns a CompletedProcess."""
        with self.start(*args, env=env, encoding="utf-8", **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=TIMEOUT)
            finally:
                process.kill()
        check_stderr(err)
        assert not check or process.returncode == 0, out + err
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def envelope(self, *args, **options):
        """Runs a command that prints an envelope, and checks that its exit status agrees."""
        done = self.run(*args, **options)
        envelope = json.loads(done.stdout)
        assert done.returncode == (0 if envelope["ok"] else 1)
        return envelope

    def call(self, tool, **arguments):
        return self.envelope("tool", tool, "--input-file", "-", stdin=json.dumps(arguments))

    def mcp(self, **options):
        return Mcp(self, **options)

    def serve(self, *flags, options=None, **env):
        from support.web import Web  # which imports this module
        return Web(self, flags, env, options or {})

    def record(self, name="local-postgres.json"):
        """The file in which pgsandbox describes a managed cluster, parsed."""
        return json.loads((self.state / name).read_text())

    def on_current_port(self, url):
        """A URL from before a restart. Another test's cluster may have taken its port meanwhile."""
        return re.sub(r":\d+/", f":{self.record()['port']}/", url, count=1)

    def admin(self, sql, params=None, **overrides):
        """SQL as the managed cluster's superuser, by default in the metadata's database."""
        return query(self.record()["adminUrl"], sql, params, **overrides)

    def await_drops(self):
        """Waits for what deletes on the managed cluster have left to the background."""
        wait_until(lambda: not self.admin(DEFERRED), "the deferred drops are done")


class Mcp(Tools):
    """`pgsandbox mcp` on pipes, and a client for it. `version=None` leaves out the handshake."""

    def __init__(self, home, version="2025-11-25", args=("mcp",), **options):
        self.stderr = tempfile.TemporaryFile()
        self.process = home.start(*args, stderr=self.stderr, **options)
        self.lines, self.unclaimed, self.last_id = queue.Queue(), {}, 0
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()
        if version:
            self.request("initialize", {"protocolVersion": version, "capabilities": {},
                                        "clientInfo": {"name": "tests", "version": "0"}})
            self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def _read(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put(None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            with contextlib.suppress(BrokenPipeError):
                self.process.stdin.close()
            self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
        self.reader.join(TIMEOUT)
        self.process.stdout.close()
        with self.stderr:
            self.stderr.seek(0)
            check_stderr(self.stderr.read().decode(errors="replace"))

    def send_bytes(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, message):
        self.send_bytes(json.dumps(message).encode() + b"\n")

    def next_line(self):
        """The next line as bytes, or None at the end of the output."""
        return self.lines.get(timeout=TIMEOUT)

    def next_message(self):
        line = self.next_line()
        assert line is not None, "the server ended"
        return json.loads(line)

    def begin_request(self, method, params=None):
        self.last_id += 1
        self.send({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params or {}})
        return self.last_id

    def response(self, request_id):
        while request_id not in self.unclaimed:
            message = self.next_message()
            self.unclaimed[message.get("id")] = message
        return self.unclaimed.pop(request_id)

    def request(self, method, params=None):
        return self.response(self.begin_request(method, params))

    def begin(self, tool, **arguments):
        """Sends a call without waiting, and returns its id for finish() or cancel()."""
        return self.begin_request("tools/call", {"name": tool, "arguments": arguments})

    def finish(self, request_id, **json_options):
        result = self.response(request_id)["result"]
        (content,) = result["content"]
        envelope = json.loads(content["text"], **json_options)
        assert result["isError"] == (not envelope["ok"])
        return envelope

    def call(self, tool, **arguments):
        return self.finish(self.begin(tool, **arguments))

    def cancel(self, request_id):
        self.send({"jsonrpc": "2.0", "method": "notifications/cancelled",
                   "params": {"requestId": request_id}})

    def workers(self, comm):
        return [pid for pid, name in descendants(self.process.pid).items() if name == comm]


class Server:
    """A stock cluster on a free loopback port. `files` go into its data directory."""

    PASSWORD = "superuser-secret"
    as_owner = {"user": "nobody", "group": 65534, "extra_groups": []} if IS_ROOT else {}
    _fresh_data, _fresh_data_lock = None, threading.Lock()

    def __init__(self, settings=(), files=None, parent=None, env=None):
        self.env = env or {"LC_ALL": "C"}
        self.path = self._new_directory(parent)
        self.data = self.path / "data"
        self.settings, self.process, self.admins = settings, None, 0
        subprocess.run(["cp", "-a", self._initialised(), self.data], check=True)
        for name, text in (files or {}).items():
            self._write(self.data / name, text)
        self.start()

    @staticmethod
    def _new_directory(parent=None):
        path = Path(tempfile.mkdtemp(prefix="pgsb-server-", dir=parent))
        if IS_ROOT:
            shutil.chown(path, "nobody")
        return path

    @classmethod
    def _initialised(cls):
        """A data directory to copy, which is much quicker than another initdb."""
        with Server._fresh_data_lock:
            if not Server._fresh_data:
                path = cls._new_directory()
                atexit.register(shutil.rmtree, path)
                cls._write(path / "password", cls.PASSWORD)
                subprocess.run([BIN_DIR / "initdb", "-D", path / "data", "-U", "postgres",
                                "--no-sync", "-A", "scram-sha-256", "-E", "UTF8",
                                "--pwfile", path / "password"], check=True, capture_output=True,
                               env={"LC_ALL": "C"}, cwd="/", **cls.as_owner)
                Server._fresh_data = path / "data"
        return Server._fresh_data

    @staticmethod
    def _write(path, text):
        path.write_text(text)
        path.chmod(0o600)
        if IS_ROOT:
            shutil.chown(path, "nobody")

    def start(self, port=None):
        """Starts the server, on a new port unless one is given."""
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = port or probe.getsockname()[1]
        with open(self.path / "log", "ab") as log:
            self.process = subprocess.Popen(
                [BIN_DIR / "postgres", "-D", self.data, "-p", str(self.port), "-k", self.path,
                 "-h", "127.0.0.1", "-F", *(f"--{setting}" for setting in self.settings)],
                stdout=log, stderr=log, env=self.env, cwd="/", **self.as_owner)
        wait_until(self._answers, "the server accepts connections")

    def _answers(self):
        assert self.process.poll() is None, (self.path / "log").read_text()
        with contextlib.suppress(psycopg2.OperationalError):
            return self.sql("SELECT 1")

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        self.process.wait(TIMEOUT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # Without a checkpoint: on some disks, files that were written out are slow to remove.
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.path)

    def url(self, user="postgres", password=PASSWORD, database="postgres"):
        return f"postgresql://{user}:{password}@127.0.0.1:{self.port}/{database}"

    def sql(self, sql, params=None, **overrides):
        return query(self.url(), sql, params, **overrides)

    def new_admin(self, powers="CREATEDB CREATEROLE", password="admin-secret"):
        """The URL of a new admin role, in a database of its own."""
        self.admins += 1
        name = f"admin{self.admins}"
        self.sql(f"CREATE ROLE {name} LOGIN {powers} PASSWORD %s", [password])
        self.sql(f"CREATE DATABASE {name} OWNER {name}")
        return self.url(name, password, name)
