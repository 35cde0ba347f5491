"""Fixtures that the tests of check_migration share."""
import pytest

from harness import Home
from migration_shop import SCHEMA, SEED
from template_cases import open_site


@pytest.fixture(scope="module")
def site():
    with Home() as home, open_site("managed", home) as made:
        yield made


@pytest.fixture(scope="module")
def shop(site):
    """The starting point, which is also the template "shop"."""
    with site.sandbox(SCHEMA + SEED) as box, site.template(box, "shop"):
        yield box


@pytest.fixture
def migration(tmp_path):
    """Gives the inputs that run a script, and perhaps its way back, by either route."""
    def psql(name, sql):
        (tmp_path / name).write_text(sql)
        return ["psql", "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", name]

    def inputs(route, up, down=None):
        if route == "sql":
            return {"sql": up, **({"downSql": down} if down else {})}
        return {"repoPath": str(tmp_path), "command": psql("up.sql", up),
                **({"downCommand": psql("down.sql", down)} if down else {})}
    return inputs
