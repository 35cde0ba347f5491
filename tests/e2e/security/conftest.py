"""Fixtures for what a confined command can do to files, processes and the network."""
import contextlib
import subprocess

import pytest

from support.confinement import CONFINED, MARKER, PYTHON, Bench
from support.harness import Home
from support.network import mock, net, network_sites, way  # noqa: F401

# With no capabilities and no Yama to protect it, only the tier does.
BYSTANDER = r'''
import ctypes, sys
libc = ctypes.CDLL(None)
libc.capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
libc.prctl(0x59616d61, ctypes.c_long(-1), 0, 0, 0)
secret = ctypes.create_string_buffer(b"marker-secret")
print(ctypes.addressof(secret), flush=True)
sys.stdin.read()
'''


@pytest.fixture(scope="session")
def bench_site():
    with Home() as home:
        yield home, home.sandbox()


@pytest.fixture
def bench(bench_site):
    return Bench(*bench_site)


@pytest.fixture(params=[*CONFINED, "host"])
def tier(request, bench):
    return bench.pin(request.param)


@pytest.fixture(params=CONFINED)
def confined(request, bench):
    return bench.pin(request.param)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as made:
        yield made


@pytest.fixture
def bystander():
    """A process outside the tier: its pid, and the checks that read its secret."""
    with subprocess.Popen([PYTHON, "-S", "-c", BYSTANDER], env={"SECRET": MARKER}, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        address = int(process.stdout.readline())
        yield process.pid, {f"environ {process.pid}", f"memory {process.pid} {address}"}
