"""The table of migrations on other majors than the installed one, which tests/e2e covers."""
import pytest

from cases.shop import SCHEMA, SEED
from support.migration_checker import RUNS, check_never_connecting, open_checker
from support.observer_checks import check_every_statement_is_seen, check_same_answers


@pytest.fixture(scope="module")
def other_major(any_major_home):
    with open_checker(any_major_home) as made:
        yield made


# The two majors take the runs by turns, so each sees every case by at least one route.
@pytest.mark.parametrize("any_major_home", [13], indirect=True)
@pytest.mark.parametrize("name, way", RUNS[0::2])
def test_case_on_the_oldest(other_major, name, way, tmp_path):
    other_major.run(name, way, tmp_path)


@pytest.mark.parametrize("any_major_home", [18], indirect=True)
@pytest.mark.parametrize("name, way", RUNS[1::2])
def test_case_on_the_newest(other_major, name, way, tmp_path):
    other_major.run(name, way, tmp_path)


@pytest.mark.parametrize("any_major_home", [13, 17, 18], indirect=True)
def test_commands(any_major_home, tmp_path):
    with any_major_home.mcp() as mcp, mcp.sandbox() as box:
        box.sql(SCHEMA + SEED)
        check_never_connecting(box, tmp_path)
        check_same_answers(box, tmp_path)
        check_every_statement_is_seen(box, tmp_path)
