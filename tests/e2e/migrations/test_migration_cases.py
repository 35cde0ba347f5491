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


def test_a_lock_timeout_that_is_no_time_is_refused(checker):
    error = checker.mcp.error("check_migration", templateName=checker.template(), sql="SELECT 1",
                              lockTimeout="soon")
    assert error["code"] == "invalid_arguments" and "lockTimeout" in error["message"]
