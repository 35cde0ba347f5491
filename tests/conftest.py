"""Fixtures for every suite, the sampling of long tables, and the closing count."""
import pytest

pytest.register_assert_rewrite("cases", "support")

from support import sampling  # noqa: E402
from support.harness import Home, Server  # noqa: E402


@pytest.fixture
def home():
    """A new HOME and PGSANDBOX_HOME, with no cluster yet."""
    with Home() as made:
        yield made


@pytest.fixture(scope="session")
def shared_home():
    """A home whose cluster runs. Tests share it, so they must not stop or reconfigure it.

    The `client` fixture turns the pool on, so leave harness.SPARE out of any list of databases.
    """
    with Home() as made:
        made.run("local", "start", check=True)
        yield made


@pytest.fixture(scope="session")
def durable_home():
    """Like shared_home, but with fsync, as by default, which makes it slower.

    A deleted sandbox is dropped a little later, and with-database makes a cluster of its own.
    """
    with Home(PGSANDBOX_DURABLE=None) as made:
        made.run("local", "start", check=True)
        yield made


@pytest.fixture
def mcp(shared_home):
    with shared_home.mcp() as client:
        yield client


@pytest.fixture(params=["mcp", "cli"])
def client(request, shared_home):
    """Runs a test once over MCP, with the pool on, and once from the shell."""
    if request.param == "cli":
        yield shared_home
    else:
        with shared_home.mcp(env={"PGSANDBOX_POOL_SIZE": 2}) as made:
            yield made


@pytest.fixture
def db(mcp):
    """A new sandbox, reached over MCP."""
    with mcp.sandbox() as made:
        yield made


@pytest.fixture(scope="session")
def server():
    """Someone else's Postgres: not managed, and reached by an admin URL."""
    with Server() as made:
        yield made


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config, items):
    sampling.sample_tables(items)
    sampling.halve_files(items)
    yield  # -m and -k are applied
    if left_out := set(sampling.outside_part(items)):
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        def count(*kinds):
            return sum(len(reporter.stats.get(kind, [])) for kind in kinds)
        print(f"{count('passed')} passed, {count('failed', 'error')} failed, "
              f"{count('skipped')} skipped")
