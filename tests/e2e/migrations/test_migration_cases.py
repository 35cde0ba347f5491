"""check_migration finds what each migration of the table does, and nothing else."""
import pytest

from support.migration_checker import RUNS, open_checker


@pytest.fixture(scope="module")
def checker(shared_home):
    with open_checker(shared_home) as made:
        yield made


@pytest.mark.sampled(5)
@pytest.mark.parametrize("name, way", RUNS)
def test_case(checker, name, way, tmp_path):
    checker.run(name, way, tmp_path)
