"""Queries, start-up and memory, against two MCP servers from npm in the same sandbox."""
import contextlib
import functools
import hashlib
import shutil
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from client import Client
from managed import Managed
from measure import Result, Samples, Target, at_most, figure, interleaved, one_part_in
from support.harness import IS_ROOT, descendants

MODULES = Path(__file__).resolve().parent / "node_modules"
OURS = "pgsandbox"
ITEMS = """
CREATE TABLE items AS
SELECT n AS id, md5(n::text) AS name, (n / 4.0)::numeric(10,2) AS price, n % 2 = 0 AS active,
       timestamptz '2024-01-01 00:00Z' + n * interval '1 minute' AS created_at
FROM generate_series(1, 1000) n
"""


@dataclass(frozen=True)
class Contender:
    start: Callable[..., Client]  # takes a prefix for its command line
    tool: str
    rows_of: Callable[[Any], list[dict]]
    arguments: dict = field(default_factory=dict)

    def query(self, client: Client, sql: str) -> tuple[float, list[dict]]:
        ms, answer = client.call(self.tool, sql=sql, **self.arguments)
        return ms, self.rows_of(answer)

    def select_one(self, client: Client) -> float:
        ms, rows = self.query(client, "select 1")
        assert rows == [{"?column?": 1}], rows
        return ms

    def select_items(self, client: Client) -> float:
        ms, rows = self.query(client, "select * from items")
        assert [(row["id"], row["name"], row["price"], row["active"], row["created_at"][:16])
                for row in rows] == items(), rows[:3]
        return ms


@functools.cache
def items() -> list[tuple]:
    return [(n, hashlib.md5(str(n).encode()).hexdigest(), f"{n / 4:.2f}", n % 2 == 0,
             f"2024-01-01T{n // 60:02}:{n % 60:02}") for n in range(1, 1001)]


@contextlib.contextmanager
def contenders() -> Iterator[dict[str, Contender]]:
    node = shutil.which("node")
    if not node or not MODULES.is_dir():
        raise RuntimeError("the peers need Node.js 20 and `make tests/bench/node_modules`")
    with Managed(TZ="UTC") as ours:
        sandbox = ours.filled(ITEMS)
        url = ours.url(sandbox)
        ours.settle()
        ours.mcp.close()  # it would share its pages with the server that is measured

        def peer(package: str, *args: str) -> Callable[..., Client]:
            # Neither has telemetry in the pinned version; a later one might.
            env = {"HOME": str(ours.home.path), "NODE_ENV": "production", "DO_NOT_TRACK": "1"}
            argv = [node, str(MODULES / package / "dist" / "index.js"), *args]
            return lambda prefix=(): Client([*prefix, *argv], env, ours.home.path)

        yield {
            OURS: Contender(ours.serve, "run_sql", lambda answer: answer["result"]["rows"],
                            {"databaseId": sandbox["databaseId"], "rowLimit": 1000}),
            "server-postgres": Contender(peer("@modelcontextprotocol/server-postgres", url),
                                         "query", lambda answer: answer),
            "dbhub": Contender(peer("@bytebase/dbhub", "--transport", "stdio", "--dsn", url),
                               "execute_sql", lambda answer: answer["data"]["rows"]),
        }


def against_best(what: str, samples: dict[str, Samples], target: Target,
                 unit: str = "ms") -> Result:
    medians = {name: statistics.median(each) for name, each in samples.items() if name != OURS}
    best, other = sorted(medians, key=medians.get)
    return Result(what, samples[OURS], best, samples[best], target, unit,
                  note=f"{other} takes {figure(medians[other])} {unit}")


def queries(case: Callable[[Contender, Client], float], turn: int) -> dict[str, Samples]:
    """The warm-up is long, since Node compiles what runs often."""
    with contenders() as servers, contextlib.ExitStack() as stack:
        return interleaved(20, {
            name: functools.partial(case, server, stack.enter_context(server.start()))
            for name, server in servers.items()}, warm_up=20, turn=turn)


def select_one() -> Iterator[Result]:
    """run_sql of `select 1`"""
    yield against_best("run_sql, select 1", queries(Contender.select_one, 25),
                       at_most(limit=2, goal=0.8))


def select_rows() -> Iterator[Result]:
    """run_sql of 1,000 rows"""
    yield against_best("run_sql, 1,000 rows", queries(Contender.select_items, 5),
                       at_most(limit=1, goal=0.75))


def spawn() -> Iterator[Result]:
    """From spawning a server to its answer to tools/list"""
    def sample(server: Contender) -> float:
        with server.start() as client:
            assert server.tool in client.tools
            return client.start_ms

    with contenders() as servers:
        ms = interleaved(11, {name: functools.partial(sample, server)
                              for name, server in servers.items()})
    yield against_best("Spawn to tools/list", ms, one_part_in(limit=12, goal=15))


def pss_mib(pid: int) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def memory() -> Iterator[Result]:
    """The PSS of all of a server's processes after a query"""
    # Our processes forbid tracing, so only root or their namespace's owner may read their maps.
    prefix = () if IS_ROOT else (shutil.which("unshare"), "--map-current-user")

    def sample(server: Contender) -> float:
        with server.start(prefix) as client:
            server.select_one(client)
            total = pss_mib(client.process.pid)
            for pid in descendants(client.process.pid):
                with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                    total += pss_mib(pid)
            return total

    with contenders() as servers:
        mib = interleaved(3, {name: functools.partial(sample, server)
                              for name, server in servers.items()}, warm_up=0)
    yield against_best("Memory after a query (PSS)", mib, one_part_in(limit=5, goal=4), "MiB")
