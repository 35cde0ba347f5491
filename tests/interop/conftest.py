"""Fixtures for the tests against other people's software."""
from pathlib import Path

import pytest

from support.harness import BIN_DIR, BUILD, MAJOR, Home


def pytest_itemcollected(item):
    """Every test here is slow, so that `make test-interop` selects it with those of tests/e2e."""
    if item.path.is_relative_to(Path(__file__).parent):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared_home(durable_home):
    """Other people's software meets the default settings."""
    return durable_home


@pytest.fixture(scope="session", params=[13, "default", 18])
def any_major_home(request):
    """Like shared_home, once for each major. Its `major` says which."""
    major = MAJOR if request.param == "default" else request.param
    bin_dir = BIN_DIR if major == MAJOR else (BUILD / "postgres" / str(major) / "bin").resolve()
    if not (bin_dir / "postgres").exists():
        pytest.skip(f"no Postgres {major}: `make test-interop` fetches it if micromamba is on PATH")
    with Home(PGSANDBOX_POSTGRES_BIN_DIR=str(bin_dir)) as made:
        made.major = major
        made.run("local", "start", check=True)
        yield made
