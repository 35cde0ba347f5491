"""The processes that one run has started, even those that have lost their parent."""
import contextlib
import ctypes
import glob
import os
import re
import signal
from pathlib import Path

from support.harness import descendants, is_alive

PR_SET_CHILD_SUBREAPER = 36


def children(pid):
    found = []
    for path in glob.glob(f"/proc/{pid}/task/*/children"):
        with contextlib.suppress(OSError):
            found += map(int, Path(path).read_text().split())
    return found


def comm(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()


def tree(pid):
    """{pid: comm} of this process and those below it."""
    return {pid: comm(pid), **descendants(pid)} if is_alive(pid) else {}


def parent(pid):
    with contextlib.suppress(OSError):
        return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])


def is_refill(pid):
    """A refill is the one admin worker that has a child, which is its launcher."""
    return comm(pid) == "pgsb-admin" and bool(children(pid))


def cluster_id(pid):
    """The id of the dedicated cluster that this Postgres process belongs to, or None."""
    with contextlib.suppress(OSError):
        found = re.search("/postgres/dedicated/([^/]+)/data", os.readlink(f"/proc/{pid}/cwd"))
        return found[1] if found and comm(pid) == "postgres" else None


def segments():
    """{id: the pid of its creator} of the machine's System V shared memory."""
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return {int(row[1]): int(row[4]) for row in rows}


class OwnProcesses:
    """Adopts orphans, so that all that we start stays our descendant, and nothing else is."""

    def __enter__(self):
        self.older = set(children(os.getpid()))
        self.killed = set()
        self._adopt(1)
        return self

    def __exit__(self, *_):
        for pid in self.members():
            self.kill(pid)
        self.reap()
        self._adopt(0)

    @staticmethod
    def _adopt(on):
        assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(on), 0, 0, 0) == 0

    def roots(self):
        return set(children(os.getpid())) - self.older

    def members(self):
        return {pid: name for head in self.roots() for pid, name in tree(head).items()}

    def is_member(self, pid):
        with contextlib.suppress(OSError):
            while pid > 1:
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
                if int(fields[1]) == os.getpid():
                    return pid not in self.older
                pid = int(fields[1])
        return False

    def kill(self, pid, before=lambda: None):
        """Kills through a pidfd, so that a reused pid is never hit; returns whether it did."""
        with contextlib.suppress(ProcessLookupError):
            handle = os.pidfd_open(pid)
            try:
                if self.is_member(pid) and is_alive(pid):
                    before()
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
                    self.killed.add(pid)
                    return True
            finally:
                os.close(handle)
        return False

    def dedicated_postmasters(self):
        """{pid: its cluster's id}. A backend whose postmaster has died counts as one too."""
        ids = {pid: cluster_id(pid) for pid in self.members()}
        return {pid: each for pid, each in ids.items() if each and not ids.get(parent(pid))}

    def ended(self):
        """Those that have ended since reap(), if we killed or adopted them."""
        return {pid for pid in self.roots() | self.killed if not is_alive(pid)}

    def reap(self):
        self.killed.clear()
        for pid in self.roots():
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
