"""The table of migrations, on the oldest and the newest Postgres."""
import pytest

from migration_cases import CASES, RECIPES, open_checker

pytestmark = pytest.mark.parametrize("any_major_home", [13, 18], indirect=True)


@pytest.fixture(scope="module")
def checker(any_major_home):
    with open_checker(any_major_home) as made:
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
