"""Fixtures for the managed cluster's tests."""
import os
import tempfile
from pathlib import Path

import pytest

from support.harness import Home


@pytest.fixture(scope="module")
def reused_home():
    with Home(PGSANDBOX_DURABLE=None) as made, made.sandbox() as sandbox:
        sandbox.sql("CREATE TABLE kept AS SELECT 42 AS n")
        made.kept = sandbox
        yield made


@pytest.fixture
def used(reused_home):
    """A home whose cluster runs and holds `kept`. Tests may stop or kill it, but lose nothing."""
    reused_home.run("local", "start", check=True)
    yield reused_home
    assert reused_home.kept.value("SELECT n FROM kept", profile="local") == 42


@pytest.fixture
def public_dir():
    """A directory that the cluster's user can read, whoever that is."""
    with tempfile.TemporaryDirectory(prefix="pgsb-bin-") as path:
        os.chmod(path, 0o755)
        yield Path(path)
