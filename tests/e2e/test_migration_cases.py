"""check_migration finds what each migration of the table does, and nothing else."""
import pytest

from migration_cases import CASES, RECIPES, open_checker


@pytest.fixture(scope="module")
def checker(shared_home):
    with open_checker(shared_home) as made:
        yield made


@pytest.mark.parametrize("name", CASES)
def test_as_sql(checker, name):
    checker.as_sql(CASES[name])


@pytest.mark.parametrize("name", CASES)
def test_through_psql(checker, name, tmp_path):
    checker.through_psql(CASES[name], tmp_path)


@pytest.mark.parametrize("name", RECIPES)
def test_the_safer_way_is_safe(checker, name):
    checker.follow_recipe(CASES[name])
