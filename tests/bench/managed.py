"""pgsandbox on a managed cluster of its own, and a look at that cluster's pool."""
import contextlib
import time
from collections.abc import Callable

import psycopg2

from client import Client
from support.harness import PROGRAM, Home, query, wait_until

POOL = """
SELECT count(*) FILTER (WHERE state = 'spare'),
       count(*) FILTER (WHERE state IN ('creating', 'deleting'))
FROM pgsandbox_databases WHERE deleted_at IS NULL
"""
STEADY_SECONDS = 0.7
REFILL_SECONDS = 5


class Managed:
    """Default settings but for `env`. `mcp` is a server that has already started the cluster."""

    def __init__(self, program: str = PROGRAM, **env: str):
        with contextlib.ExitStack() as stack:
            defaults = {"PGSANDBOX_SECCOMP": None, "PGSANDBOX_POOL_SIZE": None,
                        "PGSANDBOX_DURABLE": None}
            self.home = stack.enter_context(Home(**{**defaults, **env}))
            self.home.program = program
            self.mcp = stack.enter_context(self.serve())
            self.delete(self.ok("create_database"))
            self.admin = psycopg2.connect(self.home.record()["adminUrl"])
            stack.callback(self.admin.close)
            self.admin.autocommit = True
            self.spares = 0
            self.claims: list[bool] = []  # for each sandbox from create(), whether it was a spare
            self.stack = stack.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stack.close()

    def serve(self, prefix: tuple[str, ...] = ()) -> Client:
        return Client([*prefix, self.home.program, "mcp"], self.home.environment(), self.home.path)

    def call(self, tool: str, **arguments) -> tuple[float, dict]:
        ms, envelope = self.mcp.call(tool, **arguments)
        assert envelope["ok"], envelope
        return ms, envelope["result"]

    def ok(self, tool: str, **arguments) -> dict:
        return self.call(tool, **arguments)[1]

    def delete(self, sandbox: dict) -> float:
        ms, result = self.call("delete_database", databaseId=sandbox["databaseId"])
        assert result["deleted"], result
        return ms

    def url(self, sandbox: dict) -> str:
        return self.ok("get_connection_string", databaseId=sandbox["databaseId"],
                       includeCredentials=True)["connectionString"]

    def filled(self, sql: str, **arguments) -> dict:
        """A new sandbox in which that script has run."""
        sandbox = self.ok("create_database", **arguments)
        self.ok("run_sql", databaseId=sandbox["databaseId"], sql=sql, timeoutSeconds=600)
        return sandbox

    def sql(self, sql: str, params: list | None = None) -> list[tuple]:
        with self.admin.cursor() as cursor:
            cursor.execute(sql, params)
            return cursor.fetchall() if cursor.description is not None else []

    def databases(self) -> dict[str, int]:
        return dict(self.sql("SELECT datname, oid FROM pg_database"))

    def settle(self) -> None:
        """Waits until the pool stands still, and takes that for its full size."""
        seen, changed = None, 0.0

        def is_steady() -> bool:
            nonlocal seen, changed
            (now,) = self.sql(POOL)
            if now != seen or now[1]:
                seen, changed = now, time.monotonic()
            return time.monotonic() - changed >= STEADY_SECONDS

        wait_until(is_steady, "the pool stands still")
        self.spares = seen[0]

    def refill(self) -> None:
        """Waits until the pool is as full as settle() found it, so that it slows no other case."""
        deadline = time.monotonic() + REFILL_SECONDS
        while time.monotonic() < deadline:
            ((ready, changing),) = self.sql(POOL)
            if ready >= self.spares and not changing:
                return
            time.sleep(0.01)
        self.settle()

    def create(self, make: Callable[[], tuple[float, dict]], sql: str, expected: list) -> float:
        """Times `make`. Its sandbox must answer `sql` rightly to its own login, and is deleted."""
        before = set(self.databases().values())
        ms, sandbox = make()
        self.refill()
        self.claims.append(self.databases()[sandbox["databaseName"]] in before)
        assert query(self.url(sandbox), sql) == expected
        self.delete(sandbox)
        self.refill()
        return ms

    def flaw(self, samples: list[float], warm: bool) -> str:
        """A spare is a database whose OID was there before the call."""
        wrong = self.claims[-len(samples):].count(not warm)
        return f"{wrong} of {len(samples)} were {'not ' if warm else ''}spares" if wrong else ""
