"""Real frameworks and drivers work unmodified in both confined tiers."""
import json

import pytest

from sample_projects import DJANGO, MIGRATE, TOOLCHAINS, copy_of

COLUMNS = """SELECT string_agg(column_name, ' ' ORDER BY ordinal_position)
             FROM information_schema.columns WHERE table_name = 'shop_item'"""
# Something else that each leaves behind, and its value.
TRACES = {
    "django": ("SELECT max(name) FROM django_migrations WHERE app = 'shop'", "0002_price"),
    "alembic": ("SELECT version_num FROM alembic_version", "0002"),
    "node-pg-migrate": ("SELECT max(name) FROM pgmigrations", "1700000000002_price"),
    "psql": ("SELECT name FROM shop_item", "from psql"),
    "jdbc": ("SELECT name FROM shop_item", "from JDBC"),
}


def pinned(tier):
    return {**TOOLCHAINS, "PGSANDBOX_ISOLATION": tier}


@pytest.fixture(scope="module", params=["namespaces", "landlock"])
def tier(request, shared_home):
    with shared_home.mcp(env=pinned(request.param)) as mcp, mcp.sandbox() as box, \
            copy_of("psql") as repo:
        errors = box.call("run_repo_command", repoPath=str(repo), command=["true"])["errors"]
    if errors and errors[0]["code"] == "isolation_unavailable":
        pytest.skip(errors[0]["message"])
    assert errors == []
    return request.param


@pytest.mark.parametrize("name", MIGRATE)
def test_a_project_migrates(shared_home, tier, name):
    with shared_home.mcp(env=pinned(tier)) as mcp, mcp.sandbox() as box, copy_of(name) as repo:
        result = box.ok("run_repo_command", repoPath=str(repo), **MIGRATE[name])
        assert (result["isolation"], result["exitCode"]) == (tier, 0), result
        assert box.value(COLUMNS) == "id name price"
        sql, expected = TRACES[name]
        assert box.value(sql) == expected


def django_tests(home, tier, repo, *options, keep=()):
    done = home.run("with-database", "--result-format", "json", *options, "--",
                    *DJANGO, "test", "--noinput", "--parallel", "2", *keep,
                    cwd=repo, env=pinned(tier))
    report = json.loads(done.stdout)
    assert report["isolation"] == tier, report
    return done.returncode, report["command"]["stderr"]


# With --keepdb Django leaves its databases, so it is we who must drop them.
@pytest.mark.parametrize("keep", [[], ["--keepdb"]], ids=["django-drops", "we-drop"])
def test_parallel_django_tests_leave_no_database(shared_home, tier, keep):
    databases = "SELECT datname FROM pg_database ORDER BY 1"
    before = shared_home.admin(databases)
    with copy_of("django") as repo:
        code, stderr = django_tests(shared_home, tier, repo, "--allow-create-database", keep=keep)
        assert code == 0 and "Ran 2 tests" in stderr, stderr
        used = [path.read_text() for path in repo.glob("*.database")]
    assert len(used) == 2
    assert all(name.startswith("test_") and name.endswith(("_1", "_2")) for name in used), used
    assert shared_home.admin(databases) == before


def test_django_tests_need_leave_to_create_databases(shared_home, tier):
    with copy_of("django") as repo:
        code, stderr = django_tests(shared_home, tier, repo)
    assert code != 0 and "permission denied to create database" in stderr, stderr
