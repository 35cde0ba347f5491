"""Runs the workload, kills one process, cleans up, checks; and again."""
import collections
import contextlib
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from soak import invariants
from soak.processes import OwnProcesses, children, comm, tree
from soak.workload import GONE, Client, OverCli, OverMcp, Unanswered
from support.harness import BIN_DIR, TIMEOUT, Home, is_alive, wait_until

# Whom to kill: its comm, a step that starts one, and about how many seconds one lives.
TARGETS = {
    "supervisor": ("pgsandbox", None, 0),
    "front": ("pgsb-front", None, 0),
    "admin": ("pgsb-admin", None, 0),
    "sql": ("pgsb-sql", Client.sql, 0.01),
    "exec": ("pgsb-exec", Client.command, 0.03),
    "repo": ("pgsb-repo", Client.command, 0),
    "dump": ("pgsb-dump", Client.save_template, 0.03),
    "inspect": ("pgsb-inspect", Client.doctor, 0),
    "net": ("pgsb-net", None, 0),
    "cluster": ("pgsb-cluster", None, 0.02),
    "postmaster": ("postgres", None, 0),
    "backend": ("postgres", None, 0),
}
HARM_EVERY_CLIENT = {"cluster", "postmaster", "backend"}
SETTLING_S = 10  # for a refill, or a worker that is tidying up, to end by itself

WRITE = f"""#!/bin/sh
echo scratch >"$TMPDIR/file"
exec {BIN_DIR}/psql -X -q -v ON_ERROR_STOP=1 -c "$1" "$DATABASE_URL"
"""


class World(contextlib.ExitStack):
    """A home, an MCP client, a shell client, and databases that are none of theirs."""

    def __init__(self, seed, longest_wait_s=0.5):
        super().__init__()
        self.seed, self.longest_wait_s = seed, longest_wait_s
        self.random, self.kills = random.Random(seed), collections.Counter()
        self.killed, self.may_fail, self.strangers = threading.Event(), set(), {}
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self._build()
            undo.pop_all()

    def _build(self):
        self.processes = self.enter_context(OwnProcesses())
        self.home = self.enter_context(Home(PGSANDBOX_POOL_SIZE=None, PGSANDBOX_DURABLE=None))
        self.tmp, self.repo = self.home.path / "tmp", self.home.path / "repo"
        self.tmp.mkdir()
        self.repo.mkdir()
        (self.repo / "write").write_text(WRITE)
        (self.repo / "write").chmod(0o755)
        self.home.env["TMPDIR"] = str(self.tmp)
        self.mcp = OverMcp(self.home)
        self.callback(self.mcp.close)
        self.callback(lambda: self.mcp.server.process.terminate())  # a call may still run
        self.clients = [Client("mcp", self.mcp, self.repo, self.seed),
                        Client("cli", OverCli(self.home), self.repo, self.seed)]
        self.anchor = Client("anchor", self.mcp, self.repo, self.seed)
        self.anchor.create(None)
        self.anchor.sql(self.anchor.live()[0])
        self.workers, self.clients = self.clients, self.clients + [self.anchor]
        self._add_strangers()

    def _add_strangers(self):
        """Makes two databases that are not ours, named like a spare and like a deleted sandbox."""
        deleted = self.ok("create_database")
        self.ok("delete_database", databaseId=deleted["databaseId"])
        self.home.await_drops()
        for name in ("pgsandbox_spare_0123456789", deleted["databaseName"]):
            self.home.admin(f"CREATE ROLE {name}_role LOGIN")
            self.home.admin(f"CREATE DATABASE {name} OWNER {name}_role TEMPLATE template0")
            self.home.admin("CREATE TABLE t AS SELECT 42 AS n", dbname=name)
            self.strangers[name] = invariants.describe_stranger(invariants.Survey(self), name)

    def ok(self, tool, **arguments):
        envelope = self.mcp.call(tool, **arguments)
        assert envelope and envelope["ok"], f"{tool} {arguments}: {envelope}"
        return envelope["result"]

    def postmaster(self):
        with contextlib.suppress(OSError, ValueError):
            return int((self.home.state / "postgres/data/postmaster.pid").read_text().split()[0])
        return 0

    def _work(self, client, preferred):
        try:
            while not self.killed.is_set():
                client.step(preferred)
        except Unanswered as failure:
            assert client in self.may_fail, f"a call failed that no kill had touched: {failure}"
        finally:
            self.killed.set()

    def _candidates(self, target, client):
        name, root = TARGETS[target][0], client.route.pid
        if target == "postmaster":
            return [self.postmaster()]
        if target == "backend":
            return children(self.postmaster())
        if target == "net":
            return [pid for pid, found in self.processes.members().items() if found == name]
        if target == "supervisor" or not root:
            return [root] if root else []
        if target in ("exec", "dump"):  # these have children, which are as good to kill
            return [pid for head in children(root) if comm(head) == name for pid in tree(head)]
        return [pid for pid in children(root) if comm(pid) == name]

    def _kill(self, target):
        """Kills one process of that kind, and returns the client whose process it was."""
        dice = random.Random(self.random.random())  # how often it draws depends on timing
        deadline = time.monotonic() + TIMEOUT
        time.sleep(dice.uniform(0, self.longest_wait_s))
        while not self.killed.is_set():
            assert time.monotonic() < deadline, f"no {target} process came to be killed"
            client = dice.choice(self.workers)
            if target == "cluster" and self.processes.is_member(pid := self.postmaster()):
                # A helper runs only to start the server.
                self.processes.kill(pid, lambda: self.may_fail.update(self.workers))
                time.sleep(0.02)
                return self._kill_helper(dice)
            if pids := self._candidates(target, client):
                time.sleep(dice.uniform(0, TARGETS[target][2]) * dice.randrange(2))
                harmed = self.workers if target in HARM_EVERY_CLIENT else [client]
                backends = children(self.postmaster()) if target in HARM_EVERY_CLIENT else []
                if self.processes.kill(dice.choice(pids), lambda: self.may_fail.update(harmed)):
                    self.killed.set()
                    # Bounded, since the death of a backend that was leaving spreads to nobody.
                    deadline = time.monotonic() + 3
                    while any(map(is_alive, backends)) and time.monotonic() < deadline:
                        time.sleep(0.005)
                    return client
            time.sleep(0.0005)

    def _kill_helper(self, dice):
        """Kills Postgres until the helper that starts it again has been caught."""
        for _ in range(100):
            with self.home.start("local", "start") as starter:
                while starter.poll() is None:
                    for pid in children(starter.pid):
                        if comm(pid) == TARGETS["cluster"][0]:
                            time.sleep(dice.uniform(0, TARGETS["cluster"][2]))
                            if self.processes.kill(pid):
                                starter.communicate()
                                return None
            self.processes.kill(self.postmaster())
        raise AssertionError("no cluster helper came to be killed")

    def _begin_long_call(self):
        """May begin a call that would last minutes, to expose whatever outlives its server."""
        box = self.anchor.live()[0]
        return self.random.choice([
            lambda: None,
            lambda: self.mcp.server.begin("run_sql", databaseId=box.id, sql="SELECT pg_sleep(600)",
                                          timeoutSeconds=600),
            lambda: self.mcp.server.begin("run_repo_command", databaseId=box.id,
                                          repoPath=str(self.repo), command=["sleep", "600"]),
        ])()

    @contextlib.contextmanager
    def _telemetry(self, wanted):
        """Sends telemetry to a port of ours that never answers, so that the net worker lasts."""
        with socket.create_server(("127.0.0.1", 0)) as collector:
            before = dict(self.home.env)
            if wanted:
                self.home.env.update(
                    PGSANDBOX_TELEMETRY_URL=f"https://127.0.0.1:{collector.getsockname()[1]}/",
                    PGSANDBOX_TELEMETRY_KEY="key")
                self.mcp.replace()
            yield
            self.home.env = before
        if wanted:
            self.mcp.replace()

    def kill_during_work(self, target):
        self.killed.clear()
        self.may_fail.clear()
        with self._telemetry(target == "net"), ThreadPoolExecutor() as threads:
            long_call = self._begin_long_call()
            work = [threads.submit(self._work, client, TARGETS[target][1])
                    for client in self.workers]
            try:
                client = self._kill(target)
            finally:
                self.killed.set()
            for each in work:
                each.result()
            if target in ("supervisor", "front") and client.route is self.mcp:
                self.mcp.replace()
            elif long_call:
                self.mcp.server.cancel(long_call)
        self.kills[target] += 1

    def recover(self):
        """The MCP server must serve its very next call, whatever was killed but itself."""
        self.ok("list_databases")
        # A backend learns only at the end of its statement that its worker has gone.
        reserve = 1885827938  # the locks that every admin connection holds
        locks = f"SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid <> {reserve}"
        wait_until(lambda: not self.home.admin(locks), "nobody is at work on a sandbox")
        assert self.ok("cleanup_expired")["failures"] == []

    def check(self):
        deadline = time.monotonic() + SETTLING_S
        while (found := invariants.violations(self)) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not found, found
        survey = invariants.Survey(self)
        for client in self.clients:
            for hint, record in client.sandboxes.items():
                if len(record.possible) > 1:
                    record.possible = {survey.observe(hint)}
                if record.touched and record.contents != GONE:
                    record.id = survey.ready[hint]["database_id"]
                    assert not (wrong := invariants.snapshot_violation(self, record)), wrong
            if client.template.touched:
                assert not (wrong := invariants.template_violation(self, client)), wrong
        self.processes.reap()

    def run(self, rounds, targets=tuple(TARGETS)):
        """Each target once, in a random order, before any comes again."""
        waiting = []
        for number in range(1, rounds + 1):
            waiting = waiting or self.random.sample(targets, len(targets))
            target = waiting.pop()
            for client in self.clients:
                client.log.clear()
            try:
                self.kill_during_work(target)
                self.recover()
                self.check()
            except Exception as error:
                calls = "\n".join(line for client in self.clients for line in client.log[-4:])
                raise AssertionError(
                    f"SEED={self.seed}, round {number}, killing {target}: {error}\n"
                    f"The last calls:\n{calls}") from error
