"""Creating and deleting empty sandboxes, against stock."""
import json
import statistics
import time
from collections.abc import Callable, Iterator

from managed import Managed
from measure import Result, Samples, Target, figure, interleaved, since_ms, timed, times_as_fast
from stock import Stock
from support.harness import query

ROUNDS = 21
BURST = 200
USE = "CREATE TABLE used AS SELECT 1 AS n"
IS_USABLE = (f"{USE}; SELECT n FROM used", [(1,)])


def from_warm_pool(what: str, make: Callable[[Managed], tuple[float, dict]],
                   target: Target) -> Result:
    with Managed() as ours, Stock() as stock:
        ours.settle()
        ms = interleaved(ROUNDS, {"ours": lambda: ours.create(lambda: make(ours), *IS_USABLE),
                                  "stock": lambda: stock.sample(*IS_USABLE)})
        return Result(what, ms["ours"], "stock", ms["stock"], target,
                      flaw=ours.flaw(ms["ours"], warm=True))


def create() -> Iterator[Result]:
    """create_database from a warm pool"""
    yield from_warm_pool("create_database, pool warm", lambda ours: ours.call("create_database"),
                         times_as_fast(limit=20, goal=30))


def cli() -> Iterator[Result]:
    """`pgsandbox create-database`, from spawn until it has exited and its pipes are closed"""
    def run(ours: Managed) -> tuple[float, dict]:
        start = time.perf_counter()
        done = ours.home.run("create-database", check=True)
        return since_ms(start), json.loads(done.stdout)["result"]

    yield from_warm_pool("pgsandbox create-database, whole process", run,
                         times_as_fast(limit=1.8, goal=3))


def burst() -> Iterator[Result]:
    """200 calls of create_database in a row"""
    def half_of_stock() -> Samples:
        with Stock() as stock:
            return [timed(lambda: stock.create(next(stock.names))) for _ in range(BURST // 2)]

    # Taking turns call by call would give the pool time to refill.
    theirs = half_of_stock()
    with Managed() as ours:
        ours.settle()
        start = time.perf_counter()
        ms, made = zip(*[ours.call("create_database") for _ in range(BURST)])
        pauses_ms = since_ms(start) - sum(ms)  # the client's own, in which a refill could run
        assert len({each["databaseName"] for each in made} & set(ours.databases())) == BURST
        assert query(ours.url(made[-1]), IS_USABLE[0]) == IS_USABLE[1]
    theirs += half_of_stock()
    mine = [each + pauses_ms / BURST for each in ms]
    yield Result(f"create_database, {BURST} in a row", mine, "stock", theirs,
                 times_as_fast(limit=2, goal=2), summary=statistics.mean,
                 note=f"{figure(1000 / statistics.mean(mine))} a second, against "
                      f"{figure(1000 / statistics.mean(theirs))}")


def delete_used(ours: Managed) -> float:
    sandbox = ours.ok("create_database")
    ours.refill()
    ours.ok("run_sql", databaseId=sandbox["databaseId"], sql=USE)
    ms = ours.delete(sandbox)
    ours.home.await_drops()
    assert sandbox["databaseName"] not in ours.databases()
    assert not ours.sql("SELECT FROM pg_roles WHERE rolname = %s", [sandbox["roleName"]])
    ours.refill()
    return ms


def delete() -> Iterator[Result]:
    """delete_database of a sandbox that has just been used"""
    with Managed() as ours, Stock() as stock:
        def delete_stock() -> float:
            name = next(stock.names)
            stock.create(name)
            query(stock.login(name), USE)
            return timed(lambda: stock.delete(name))

        ours.settle()
        ms = interleaved(ROUNDS, {"ours": lambda: delete_used(ours), "stock": delete_stock})
    yield Result("delete_database", ms["ours"], "stock", ms["stock"],
                 times_as_fast(limit=2, goal=2))
