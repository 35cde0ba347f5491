"""Dedicated sandboxes: making one, against a new stock cluster, and forking one by reflink."""
import contextlib
import functools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lifecycle import IS_USABLE
from managed import Managed
from measure import Result, Skipped, at_most, interleaved, times_as_fast
from stock import NewCluster
from support.harness import IS_ROOT, query

ROUNDS = 5
SMALL_MB, LARGE_MB = 20, 2048
IMAGE_BYTES = 4 << 30
# One row fills a page, and none goes through the WAL.
FILL = """
CREATE UNLOGGED TABLE big (n int, body text);
ALTER TABLE big ALTER body SET STORAGE PLAIN;
INSERT INTO big SELECT n, repeat('x', 8000) FROM generate_series(1, {pages}) n
"""
LAST_PAGE = "SELECT n, pg_relation_size('big') FROM big WHERE ctid = '({},1)'"


def create_one(ours: Managed) -> float:
    """A spare is a cluster whose directory was there before the call."""
    before = set(os.listdir(ours.home.cluster_of("")))
    ms, sandbox = ours.call("create_database", dedicated=True)
    ours.claims.append(sandbox["databaseId"] in before)
    assert sandbox["dedicated"], sandbox
    assert query(ours.url(sandbox), f"{IS_USABLE[0]} WHERE current_setting('fsync')::boolean") \
        == IS_USABLE[1]
    ours.delete(sandbox)
    ours.refill()
    return ms


def create_stock() -> float:
    with NewCluster() as stock:
        assert stock.sql(IS_USABLE[0], dbname=stock.DATABASE) == IS_USABLE[1]
        return stock.ms


def create() -> Iterator[Result]:
    """A dedicated sandbox, from cold and from a spare, against initdb, start and createdb"""
    with Managed() as warm, Managed(PGSANDBOX_POOL_SIZE="0") as cold:
        for ours in (warm, cold):
            ours.delete(ours.ok("create_database", dedicated=True))  # prepares the base
        warm.settle()
        ms = interleaved(ROUNDS, {"cold": functools.partial(create_one, cold),
                                  "a spare": functools.partial(create_one, warm),
                                  "stock": create_stock})
    for origin, ours, target in (("cold", cold, times_as_fast(limit=5, goal=5)),
                                 ("a spare", warm, times_as_fast(limit=50, goal=50))):
        yield Result(f"Dedicated sandbox, from {origin}", ms[origin], "new cluster", ms["stock"],
                     target, flaw=ours.flaw(ms[origin], warm=ours is warm))


@contextlib.contextmanager
def homes_on_xfs() -> Iterator[None]:
    """Inside the `with` block, temporary folders are on a new XFS image, which has reflinks."""
    mkfs = shutil.which("mkfs.xfs", path="/usr/sbin:/sbin:/usr/bin")
    if not IS_ROOT or not mkfs:
        raise Skipped("the XFS image that it mounts for reflinks takes root and mkfs.xfs")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pgsb-xfs-")))
        image, mounted = folder / "image", folder / "mounted"
        folder.chmod(0o755)
        mounted.mkdir()
        with image.open("wb") as file:
            file.truncate(IMAGE_BYTES)
        subprocess.run([mkfs, "-q", "-m", "reflink=1", image], check=True)
        mount = subprocess.run(["mount", "-o", "loop", image, mounted], capture_output=True,
                               text=True)
        if mount.returncode:
            raise Skipped(f"its XFS image cannot be mounted: {' '.join(mount.stderr.split())}")
        stack.callback(subprocess.run, ["umount", "--lazy", mounted], check=True)
        stack.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = str(mounted)
        yield


def fork() -> Iterator[Result]:
    """fork_database of a dedicated sandbox of 2 GB, against one of 20 MB, on XFS"""
    def fork_one(source: dict, pages: int) -> float:
        ms, sandbox = ours.call("fork_database", databaseId=source["databaseId"])
        assert sandbox["method"] == "native", sandbox
        assert query(ours.url(sandbox), LAST_PAGE.format(pages - 1)) == [(pages, pages * 8192)]
        ours.delete(sandbox)
        ours.refill()
        return ms

    with homes_on_xfs(), Managed() as ours:
        cases = {}
        for megabytes in (SMALL_MB, LARGE_MB):
            pages = megabytes * 128
            source = ours.filled(FILL.format(pages=pages), dedicated=True)
            cases[megabytes] = functools.partial(fork_one, source, pages)
        ours.settle()
        ms = interleaved(ROUNDS, cases)  # the round that warms up writes the tables to disk
    yield Result("Dedicated fork of 2 GB, by reflink", ms[LARGE_MB], f"{SMALL_MB} MB",
                 ms[SMALL_MB], at_most(limit=2, goal=2))
