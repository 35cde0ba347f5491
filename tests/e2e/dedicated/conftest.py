"""Fixtures for the tests of dedicated clusters."""
import pytest


@pytest.fixture(scope="session")
def shared_home(durable_home):
    """A dedicated cluster is as durable as the managed one, and these tests look at that."""
    return durable_home
