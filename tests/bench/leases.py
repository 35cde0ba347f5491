"""A database for each test: leases, against making one by hand and against migrating one."""
import contextlib
import json
import operator
import shutil
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psycopg2

from managed import Managed
from measure import Result, Samples, Skipped, Target, at_most, since_ms, timed, times_as_fast
from peers import pss_mib
from schema import tables
from support.harness import IS_ROOT, Server, descendants, query

TESTS, TEST_SECONDS, MANY = 200, 0.03, 2000
MIGRATED_TESTS = 25  # the others would take as long
SCHEMA = tables(50)
TEMPLATE = ("--template", "app", "--template-key", "schema.sql",
            "--template-command", '["psql", "-Xq1", "-f", "schema.sql"]')


@dataclass(frozen=True)
class Run:
    waits: Samples
    tests: Samples
    ms: float  # from the start of with-database to the end of the last test
    mib: float  # of all our processes then, if they can be read


def within_ms(*, limit: float, goal: float) -> Target:
    return Target(limit, goal, lambda ours, _: ours, operator.le, "{} ms")


def suite(ours: Managed, tests: int, seconds: float, processes: int = 1) -> Run:
    repo = ours.home.path / "repo"
    repo.mkdir(exist_ok=True)
    (repo / "schema.sql").write_text(SCHEMA)
    shutil.copy(Path(__file__).with_name("lease_suite.py"), repo)
    ours.settle()
    start = time.perf_counter()
    with ours.home.start("with-database", *TEMPLATE, "--", "/usr/bin/python3", "lease_suite.py",
                         tests, seconds, processes, cwd=repo) as process:
        line, ms = process.stdout.readline(), since_ms(start)
        mib = sum(pss_mib(pid) for pid in descendants(process.pid) if IS_ROOT and
                  Path(f"/proc/{pid}/comm").read_text().startswith("pgs"))
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    waits, wholes = map(list, zip(*json.loads(line)))
    return Run(waits, wholes, ms, mib)


def by_hand() -> tuple[Samples, Samples]:
    """On a cluster without fsync: CREATE DATABASE and DROP, and tests that migrate their own."""
    def pair() -> None:
        cursor.execute(f"CREATE DATABASE copy TEMPLATE app {strategy}")
        cursor.execute("DROP DATABASE copy")

    def migrated_test() -> None:
        cursor.execute(f"CREATE DATABASE fresh {strategy}")
        query(server.url(database="fresh"), SCHEMA)
        time.sleep(TEST_SECONDS)
        cursor.execute("DROP DATABASE fresh")

    with Server() as server, contextlib.closing(psycopg2.connect(server.url())) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        strategy = "STRATEGY file_copy" if connection.server_version >= 150000 else ""
        cursor.execute("CREATE DATABASE app")
        server.sql(SCHEMA, dbname="app")
        return ([timed(pair) for _ in range(TESTS)],
                [timed(migrated_test) for _ in range(MIGRATED_TESTS)])


def each_test() -> Iterator[Result]:
    """A lease for each of 200 tests of 30 ms, on 50 tables"""
    pairs, migrated = by_hand()
    with Managed() as ours:
        suite(ours, 1, TEST_SECONDS)  # builds the template
        one, four = suite(ours, TESTS, TEST_SECONDS), suite(ours, TESTS, TEST_SECONDS, 4)
        burst = suite(ours, TESTS, 0)
    bare = "CREATE, DROP"
    yield Result("Wait for a lease, one process", one.waits, bare, pairs,
                 within_ms(limit=10, goal=2))
    yield Result("Wait for a lease, four processes", four.waits, bare, pairs,
                 at_most(limit=6, goal=4))
    yield Result("Leases without a pause, mean", burst.tests[1:], bare, pairs,
                 times_as_fast(limit=0.6, goal=0.9), summary=statistics.mean)
    for what, run in (("one process", one), ("four processes", four)):
        yield Result(f"Whole suite for each test, {what}", [run.ms / TESTS], "migrating",
                     migrated, times_as_fast(limit=3, goal=5), summary=statistics.mean)


def many() -> Iterator[Result]:
    """The time of a lease and the memory behind it, at 2,000 leases against 200"""
    with Managed() as ours:
        suite(ours, 1, 0)
        short, long = suite(ours, TESTS, 0), suite(ours, MANY, 0)
    flat = at_most(limit=1.5, goal=1.1)
    yield Result(f"The last {TESTS} of {MANY:,} leases, mean", long.tests[-TESTS:],
                 f"the first {TESTS}", long.tests[1:TESTS + 1], flat, summary=statistics.mean)
    if not IS_ROOT:
        raise Skipped("only root can read the memory of our processes")
    yield Result(f"Memory after {MANY:,} leases (PSS)", [long.mib], f"after {TESTS}", [short.mib],
                 flat, unit="MiB")
