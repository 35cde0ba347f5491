"""Runs the workload, kills one process, cleans up, checks; and again."""
import collections
import contextlib
import functools
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from soak import invariants
from soak.processes import OwnProcesses, children, cluster_id, comm, is_refill, parent, tree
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
    "dedicated-helper": ("pgsb-cluster", Client.fork, 0.05),
    "dedicated-postmaster": ("postgres", None, 0),
    "dedicated-backend": ("postgres", None, 0),
    "refill": ("pgsb-admin", Client.create, 0.2),
    "refill-launcher": ("pgsandbox", Client.create, 0.2),
    "refill-helper": ("pgsb-cluster", Client.create, 0.05),
}
HARM_EVERY_CLIENT = {"cluster", "postmaster", "backend"}
SETTLING_S = 45  # for a refill, or a worker that is tidying up, to end by itself

WRITE = f"""#!/bin/sh
echo scratch >"$TMPDIR/file"
exec {BIN_DIR}/psql -X -q -v ON_ERROR_STOP=1 -c "$1" "$DATABASE_URL"
"""
# A sandbox that a killed with-database leaves is made durable once it is ten seconds old.
AGE_TEMPORARY = """
UPDATE pgsandbox_databases SET created_at = created_at - interval '10 seconds'
WHERE state = 'ready' AND (cluster -> 'temporary')::boolean
"""


class World(contextlib.ExitStack):
    """A home, its clients over MCP and in a shell, and databases that are none of theirs.

    Each route has a client of ordinary sandboxes and one of dedicated ones, which take turns.
    """

    def __init__(self, seed, longest_wait_s=0.5, **env):
        super().__init__()
        self.seed, self.longest_wait_s = seed, longest_wait_s
        self.random, self.kills = random.Random(seed), collections.Counter()
        self.killed, self.may_fail, self.strangers = threading.Event(), set(), {}
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self._build(env)
            undo.pop_all()

    def _build(self, env):
        self.processes = self.enter_context(OwnProcesses())
        self.home = self.enter_context(
            Home(PGSANDBOX_POOL_SIZE=None, PGSANDBOX_DURABLE=None, **env))
        self.tmp, self.repo = self.home.path / "tmp", self.home.path / "repo"
        self.tmp.mkdir()
        self.repo.mkdir()
        (self.repo / "write").write_text(WRITE)
        (self.repo / "write").chmod(0o755)
        self.home.env["TMPDIR"] = str(self.tmp)
        self.mcp = OverMcp(self.home)
        self.callback(self.mcp.close)
        self.callback(lambda: self.mcp.server.process.terminate())  # a call may still run
        cli = OverCli(self.home)
        self.routes = {self.mcp: [Client("mcp", self.mcp, self.repo, self.seed),
                                  Client("super", self.mcp, self.repo, self.seed, superuser=True)],
                       cli: [Client("cli", cli, self.repo, self.seed),
                             Client("own", cli, self.repo, self.seed, dedicated=True)]}
        self.clients = [client for pair in self.routes.values() for client in pair]
        self.anchor = self._add_anchor("anchor")
        self._add_strangers()

    def _add_anchor(self, name, **kind):
        """A client with one sandbox, which has rows and is never changed."""
        client = Client(name, self.mcp, self.repo, self.seed, **kind)
        self.clients.append(client)
        client.create(None)
        client.sql(client.live()[0])
        return client

    @functools.cached_property
    def dedicated_anchor(self):
        """Made at its first use, since it costs an initdb."""
        return self._add_anchor("superanchor", superuser=True)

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

    def _work(self, route, target):
        """The client of dedicated sandboxes has every step if the target is of their making."""
        ordinary, dedicated = self.routes[route]
        try:
            while not self.killed.is_set():
                mixed = "-" not in target and ordinary.random.random() < 0.5
                (ordinary if mixed else dedicated).step(TARGETS[target][1])
        except Unanswered as failure:
            assert route in self.may_fail, f"a call failed that no kill had touched: {failure}"
        finally:
            self.killed.set()

    def _candidates(self, target, route):
        name, root = TARGETS[target][0], route.pid
        if target == "postmaster":
            return [self.postmaster()]
        if target == "backend":
            return children(self.postmaster())
        if target == "dedicated-postmaster":
            return list(self.processes.dedicated_postmasters())
        if target == "dedicated-backend":
            return [pid for head in self.processes.dedicated_postmasters()
                    for pid in children(head)]
        if target.startswith("refill"):
            heads = [*self.processes.roots(), *children(self.mcp.pid)]
            return [pid for head in heads if is_refill(head)
                    for pid, found in tree(head).items() if found == name]
        if target == "net":
            return [pid for pid, found in self.processes.members().items() if found == name]
        if target == "supervisor" or not root:
            return [root] if root else []
        if target in ("exec", "dump"):  # these have children, which are as good to kill
            return [pid for head in children(root) if comm(head) == name for pid in tree(head)]
        return [pid for pid in children(root) if comm(pid) == name]

    def _harm(self, target, route, pid):
        """The routes whose calls may fail when `pid` dies, and the backends that will end."""
        if target in HARM_EVERY_CLIENT:
            return list(self.routes), children(self.postmaster())
        if target in ("dedicated-postmaster", "dedicated-backend"):
            cluster = cluster_id(pid)
            owners = [client.route for client in self.clients
                      if any(box.id == cluster for box in list(client.sandboxes.values()))]
            head = pid if target == "dedicated-postmaster" else parent(pid)
            # Anyone may be claiming a spare.
            return owners or list(self.routes), [pid, *children(head)]
        return [] if target.startswith("refill") else [route], []

    def _kill(self, target):
        """Kills one process of that kind, and returns the route whose process it was."""
        dice = random.Random(self.random.random())  # how often it draws depends on timing
        deadline = time.monotonic() + TIMEOUT
        time.sleep(dice.uniform(0, self.longest_wait_s))
        while not self.killed.is_set():
            assert time.monotonic() < deadline, f"no {target} process came to be killed"
            route = dice.choice(list(self.routes))
            if target == "cluster" and self.processes.is_member(pid := self.postmaster()):
                # A helper runs only to start the server.
                self.processes.kill(pid, lambda: self.may_fail.update(self.routes))
                time.sleep(0.02)
                return self._kill_helper(dice)
            if pids := self._candidates(target, route):
                time.sleep(dice.uniform(0, TARGETS[target][2]) * dice.randrange(2))
                harmed, backends = self._harm(target, route, pid := dice.choice(pids))
                if self.processes.kill(pid, lambda: self.may_fail.update(harmed)):
                    self.killed.set()
                    # Bounded, since the death of a backend that was leaving spreads to nobody.
                    deadline = time.monotonic() + 3
                    while any(map(is_alive, backends)) and time.monotonic() < deadline:
                        time.sleep(0.005)
                    return route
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
        box = self.random.choice([self.anchor, self.dedicated_anchor]).live()[0]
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
            work = [threads.submit(self._work, route, target) for route in self.routes]
            try:
                route = self._kill(target)
            finally:
                self.killed.set()
            for each in work:
                each.result()
            if target in ("supervisor", "front") and route is self.mcp:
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
        self.home.admin(AGE_TEMPORARY)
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
