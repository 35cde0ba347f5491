"""Servers whose admin is no superuser, and that have rules of their own."""
import pytest

from cases.hosted import CASES
from support.harness import Server


@pytest.fixture(scope="module")
def hosted():
    with Server() as made:
        yield made


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_on_the_installed_major(home, hosted, case):
    case(home, hosted)
