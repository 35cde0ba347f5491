"""The table of migrations, on the oldest and the newest Postgres and on the installed one."""
import pytest

from migration_cases import RUNS, SAMPLE
from migration_checker import open_checker


@pytest.fixture(scope="module")
def other_major(any_major_home):
    with open_checker(any_major_home) as made:
        yield made


@pytest.fixture(scope="module")
def installed(shared_home):
    with open_checker(shared_home) as made:
        yield made


@pytest.mark.parametrize("any_major_home", [13, 18], indirect=True)
@pytest.mark.parametrize("name, way", RUNS)
def test_case(other_major, name, way, tmp_path):
    other_major.run(name, way, tmp_path)


@pytest.mark.parametrize("name, way", [each for each in RUNS if each not in SAMPLE])
def test_case_that_e2e_leaves_out(installed, name, way, tmp_path):
    installed.run(name, way, tmp_path)
