"""From a fresh checkout to passing tests, with `init` and `with-database --migrated` alone."""
import json
import os
import sys
from pathlib import Path

import pytest

from developer import Developer

COUNT = ["psql", "-XAtc", "SELECT 'prices', count(price) FROM shop_item"]

# Each project's migrator, its tests, and what they print when they pass.
PROJECTS = {
    "knex": ("knex", ["npm", "test"], "pass 1"),
    "drizzle": ("drizzle", ["npm", "test"], "pass 1"),
    "graphile-migrate": ("graphile-migrate", ["npm", "test"], "pass 1"),
    "django": ("django", ["python3", "manage.py", "test"], "Ran 2 tests"),
    "alembic": ("alembic", ["python3", "-m", "unittest", "checks"], "Ran 1 test"),
    "rails": ("rails", ["bin/rails", "test"], "3 runs, 4 assertions, 0 failures"),
    "node-pg-migrate": ("node-pg-migrate", COUNT, "prices|"),
    "psql": ("sql", COUNT, "prices|"),
}


@pytest.fixture(scope="module")
def user():
    with Developer(PGSANDBOX_DURABLE=None) as made:
        yield made


def migrated(user, repo, *command):
    """Returns the report of a run that passed. Its python3 is the one that has the frameworks."""
    done = user.run("with-database", "--migrated", "--result-format", "json", "--", *command,
                    cwd=repo, env={"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"})
    assert done.returncode == 0, done.stdout
    return json.loads(done.stdout)


def contents(repo):
    return {path: path.read_bytes() for path in repo.rglob("*")
            if path.is_file() and "node_modules" not in path.parts}


@pytest.mark.parametrize("name", PROJECTS)
def test_two_commands_are_enough(user, name):
    migrator, tests, passed = PROJECTS[name]
    with user.checkout(name) as repo:
        before = contents(repo)
        done = user.run("init", cwd=repo, check=True)
        assert done.stdout.startswith(f"Found {migrator}.") and done.stderr == ""
        for is_first in (True, False):
            report = migrated(user, repo, *tests)
            assert passed in report["command"]["stdout"] + report["command"]["stderr"]
            assert (report["template"]["built"], report["warnings"]) == (is_first, [])
        assert before.items() <= contents(repo).items()


def test_django_in_a_folder_follows_an_app_that_is_added_later(user):
    with user.checkout("django") as backend:
        repo = backend.parent
        user.run("init", cwd=repo, check=True)
        with open(backend / "settings.py", "a") as settings:
            print('INSTALLED_APPS.append("build")', file=settings)
        (backend / "build/migrations").mkdir(parents=True)
        for package in ("build", "build/migrations"):
            (backend / package / "__init__.py").touch()
        migrated(user, repo, *COUNT)
        (backend / "build/migrations/0001_note.py").write_text(
            "from django.db import migrations\n"
            "class Migration(migrations.Migration):\n"
            "    operations = [migrations.RunSQL('CREATE TABLE note ()')]\n")
        assert migrated(user, repo, "psql", "-Xc", "TABLE note")["template"]["built"]
