"""This build, which has fsync on, against the last release, which had it off."""
import functools
import time
from collections.abc import Callable, Iterator

import lifecycle
from managed import Managed
from measure import Result, Skipped, at_most, interleaved, since_ms
from soak.processes import OwnProcesses
from support.harness import RELEASED, wait_until

ROUNDS = 15
NAME = "0.6.0"
TARGET = at_most(limit=1.5, goal=1.5)


def released() -> Managed:
    if not RELEASED.exists():
        raise Skipped(f"{NAME} is built from git history, which this copy lacks")
    return Managed(program=str(RELEASED))


def compare(what: str, case: Callable[[Managed], float], ours: Managed, old: Managed,
            claims: bool = True) -> Result:
    """With `claims`, each timed call must have taken a spare."""
    ms = interleaved(ROUNDS, {"ours": functools.partial(case, ours),
                              "old": functools.partial(case, old)})
    flaw = ours.flaw(ms["ours"], warm=True) or old.flaw(ms["old"], warm=True)
    return Result(what, ms["ours"], NAME, ms["old"], TARGET, flaw=flaw if claims else "")


def with_database() -> Iterator[Result]:
    """`pgsandbox with-database -- true`, against 0.6.0"""
    def await_background() -> None:
        wait_until(lambda: set(processes.members().values()) == {"postgres"},
                   "only Postgres is left")

    def run(side: Managed) -> float:
        spares = side.sql("SELECT database_id FROM pgsandbox_databases WHERE state = 'spare'")
        start = time.perf_counter()
        side.home.run("with-database", "--", "true", check=True)
        ms = since_ms(start)
        await_background()
        side.claims.append(bool(side.sql(
            "SELECT FROM pgsandbox_databases WHERE database_id = ANY (%s) AND state = 'deleted' "
            "AND purpose = 'test session'", [[each for each, in spares]])))
        assert not side.sql("SELECT FROM pgsandbox_databases WHERE state = 'ready'")
        return ms

    with OwnProcesses() as processes, released() as old, Managed() as ours:
        for side in (old, ours):
            side.mcp.close()
        await_background()
        yield compare("pgsandbox with-database -- true", run, ours, old)


def create_and_delete() -> Iterator[Result]:
    """create_database from a warm pool, and delete_database, against 0.6.0"""
    def create(side: Managed) -> float:
        return side.create(lambda: side.call("create_database"), *lifecycle.IS_USABLE)

    with released() as old, Managed() as ours:
        for side in (old, ours):
            side.settle()
        yield compare("create_database, pool warm", create, ours, old)
        yield compare("delete_database", lifecycle.delete_used, ours, old, claims=False)
