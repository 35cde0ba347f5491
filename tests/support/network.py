"""Runs network_probe.py as a command, in each way in which a command can be confined."""
import contextlib
import dataclasses
import errno
import functools
import json
import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from support import kernel
from support.harness import BUILD, IS_ROOT, PROGRAM, TIMEOUT, Home, check_stderr

NOBODY = 65534
PROBE = ["/usr/bin/python3", "-S", "-B", "probe.py"]


@dataclasses.dataclass(frozen=True)
class Way:
    tier: str
    docker: bool = False  # pidfd_getfd() is refused
    abi: int = None  # of an older Landlock
    nobody: bool = False
    any: bool = False

    def __str__(self):
        marks = [name for name, value in vars(self).items() if value is True]
        return "-".join([self.tier, *marks, *[f"abi{self.abi}"] * (self.abi is not None)])

    @property
    def is_control(self):
        return self.any or self.tier == "host"


NAMESPACES, DOCKER, HOST = Way("namespaces"), Way("landlock", docker=True), Way("host")
OLD = Way("landlock", abi=3, nobody=True)
USUAL = [NAMESPACES, Way("landlock"), DOCKER]
CONFINED = [*USUAL, Way("namespaces", docker=True, abi=0, nobody=True),
            Way("namespaces", nobody=True), OLD,
            Way("landlock", docker=True, abi=6, nobody=True)]
CONTROLS = [HOST, Way("landlock", any=True)]


def ways(*chosen, also=()):
    """The quick suite tries each promise in the ways that differ for it; `also` repeats it."""
    others = [pytest.param(way, marks=pytest.mark.slow) for way in also if way not in chosen]
    return pytest.mark.parametrize("way", [*chosen, *others], ids=str)


class Site:
    """A home whose sandboxes are on `server`; for root, it can be an ordinary user's."""

    def __init__(self, stack, server, nobody):
        self.home = stack.enter_context(Home(PGSANDBOX_ADMIN_DATABASE_URL=server.new_admin()))
        self.nobody = nobody
        self.programs = {False: PROGRAM, True: BUILD / "tests/unit/old_kernel"}
        if self.nobody:
            (self.home.path / "bin").mkdir()
            self.programs = {is_old: shutil.copy(program, self.home.path / "bin")
                             for is_old, program in self.programs.items()}
            os.chown(self.home.path, NOBODY, NOBODY)
        self.database_id = self.home.envelope(
            "create-database", executable=self.programs[False],
            preexec_fn=self.become_user)["result"]["databaseId"]

    def become_user(self):
        if self.nobody:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)


@pytest.fixture(scope="module")
def network_sites(server):
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda nobody: Site(stack, server, nobody))


class NetworkBench:
    """A new repository that holds the probe, and the settings for the next run."""

    def __init__(self, site, way):
        self.site, self.home, self.way = site, site.home, way
        self.repo = Path(tempfile.mkdtemp(dir=self.home.path))
        shutil.copy(Path(__file__).with_name("network_probe.py"), self.repo / "probe.py")
        if site.nobody:
            os.chown(self.repo, NOBODY, NOBODY)
        self.env = {"PGSANDBOX_ISOLATION": way.tier, "PGSANDBOX_LANDLOCK_ABI": way.abi,
                    "PGSANDBOX_EXEC_NETWORK": "any" if way.any else None}
        self.first_step = None  # runs in the child, before it gives up root

    def options(self):
        """For Home.run() and its like."""
        as_in_docker = kernel.failing(errno.EPERM, "pidfd_getfd")

        def prepare():
            if self.first_step:
                self.first_step()
            os.chdir(self.repo)
            self.site.become_user()
            if self.way.docker:
                as_in_docker()
        return {"env": self.env, "preexec_fn": prepare,
                "executable": self.site.programs[self.way.abi is not None]}

    def call(self, command, *flags, tool="run_repo_command", **inputs):
        inputs = {"databaseId": self.site.database_id, "repoPath": str(self.repo),
                  "command": command, "timeoutSeconds": TIMEOUT // 2, **inputs}
        return self.home.envelope("tool", tool, "--input-file", "-", *flags,
                                  stdin=json.dumps(inputs), **self.options())

    def probe(self, checks, *flags):
        """Returns the outcome of each check, and the envelope."""
        envelope = self.call([*PROBE, *checks], *flags)
        assert envelope["ok"], json.dumps(envelope, indent=1)
        assert envelope["result"]["isolation"] == self.way.tier
        return json.loads(envelope["result"]["stdout"]), envelope

    def expect(self, outcomes, *flags):
        got, envelope = self.probe(outcomes, *flags)
        assert got == outcomes
        return envelope

    def with_database(self, command, *flags):
        return self.home.run("with-database", *flags, "--", *command, **self.options())

    @contextlib.contextmanager
    def serving(self, places, *flags):
        """Yields the ports on which a command under with-database listens."""
        with self.home.start("with-database", *flags, "--", *PROBE,
                             *(f"serve {place}" for place in places), "wait", encoding="utf-8",
                             **self.options()) as process:
            try:
                yield [int(process.stdout.readline()) for _ in places]
            finally:
                errors = process.communicate(timeout=TIMEOUT)[1]
        check_stderr(errors)
        assert process.returncode == 0, errors


@pytest.fixture
def way():
    """For a test that is not marked with ways(): the tier that needs the least of the machine."""
    return Way("landlock")


@pytest.fixture
def net(network_sites, way):
    """Skips by what the kernel says, so that a tier which we broke fails."""
    if way.tier == "namespaces" and not kernel.has_mount_namespaces():
        pytest.skip("this process may not make namespaces and mount in them")
    if kernel.landlock_abi() < (way.abi if way.abi is not None else 2 * (way.tier == "landlock")):
        pytest.skip("this kernel's Landlock is too old")
    return NetworkBench(network_sites(way.nobody and IS_ROOT), way)


def blocked(envelope):
    return {each["address"]: each["count"] for each in envelope["result"]["blockedConnections"]}


def advice(envelope):
    (text,) = [each for each in envelope["warnings"] if "not allowed to connect" in each]
    return text


class Mock:
    """A service of the test's own, which only counts what reaches it."""

    def __init__(self, made, address):
        self.socket = made
        made.bind(str(address).replace("@", "\0") if made.family == socket.AF_UNIX else address)
        if isinstance(address, Path):
            address.chmod(0o777)
        if made.type != socket.SOCK_DGRAM:
            made.listen(1024)
        made.setblocking(False)
        self.port = made.getsockname()[1]

    def arrivals(self):
        count = 0
        with contextlib.suppress(BlockingIOError):
            while True:
                if self.socket.type == socket.SOCK_DGRAM:
                    self.socket.recv(1)
                else:
                    self.socket.accept()[0].close()
                count += 1
        return count


@pytest.fixture
def mock():
    """Makes a Mock at a Path, an @name, or (host, port)."""
    def make(address=("127.0.0.1", 0), kind=socket.SOCK_STREAM, new_socket=socket.socket):
        family = socket.AF_UNIX if not isinstance(address, tuple) else \
            socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        return Mock(stack.enter_context(new_socket(family, kind)), address)
    with contextlib.ExitStack() as stack:
        yield make


def has_ipv6():
    with contextlib.suppress(OSError), socket.socket(socket.AF_INET6) as probe:
        probe.bind(("::1", 0))
        return True
    return False
