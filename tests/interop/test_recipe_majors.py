"""The safer ways that check_migration advises, on other majors than the installed one."""
import pytest

from cases.recipe import RECIPES, open_recipes


@pytest.fixture(scope="module")
def runner(any_major_home):
    with open_recipes(any_major_home) as made:
        yield made


@pytest.mark.parametrize("any_major_home", [13, 17, 18], indirect=True)
@pytest.mark.parametrize("name", RECIPES)
def test_recipe(runner, name):
    runner.run(RECIPES[name])
