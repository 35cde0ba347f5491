"""Real frameworks and toolchains work unmodified in both confined tiers, whoever runs them."""
import contextlib
import errno
import functools
import os
import shutil

import pytest

from developer import Developer
from registry import Registry, commit
from sample_projects import DJANGO, MAVEN_REPOSITORY, MIGRATE
from support import kernel
from support.harness import IS_ROOT, query

COLUMNS = """SELECT string_agg(column_name, ' ' ORDER BY ordinal_position)
             FROM information_schema.columns WHERE table_name = 'shop_item'"""
# Something else that each leaves behind, and its value.
TRACES = {
    "django": ("SELECT max(name) FROM django_migrations WHERE app = 'shop'", "0002_price"),
    "alembic": ("SELECT version_num FROM alembic_version", "0002"),
    "node-pg-migrate": ("SELECT max(name) FROM pgmigrations", "1700000000002_price"),
    "knex": ("SELECT name FROM knex_migrations", "0001_item.js"),
    "drizzle": ("SELECT created_at::text FROM drizzle.__drizzle_migrations", "1700000000000"),
    "workspace/packages/api": ("SELECT name FROM shop_item", "from vitest"),
    "psql": ("SELECT name FROM shop_item", "from psql"),
    "jdbc": ("SELECT name FROM shop_item", "from JDBC"),
    "maven": ("SELECT name FROM shop_item", "from Maven"),
    "cargo": ("SELECT name FROM shop_item", "from Cargo"),
    "go": ("SELECT name FROM shop_item", "from Go"),
}
# These add a driver or a migrator to what the others show, so one user is enough.
ONCE = ("node-pg-migrate", "psql", "jdbc")

one_user = pytest.mark.parametrize("user", [None], ids=["self"], indirect=True)


@pytest.fixture(scope="module")
def registry():
    with Registry() as made:
        yield made


@pytest.fixture(scope="module")
def developers(registry):
    """A function that returns a user's Developer, which it makes on first use."""
    with contextlib.ExitStack() as stack:
        @functools.cache
        def developer(name):
            made = stack.enter_context(Developer(name, **registry.env))
            made.run("local", "start", check=True)
            return made
        yield developer


@pytest.fixture(params=[None, "nobody"], ids=["self", "nobody"])
def user(request, developers):
    if request.param and not IS_ROOT:
        pytest.skip("only root can run a command as another user")
    return developers(request.param)


@functools.cache
def try_tier(user, tier):
    with user.checkout("psql") as repo:
        return user.run("with-database", "--", "true", cwd=repo, env={"PGSANDBOX_ISOLATION": tier})


@pytest.fixture(params=["namespaces", "landlock"])
def tier(request, user):
    done = try_tier(user, request.param)
    if "no tier of isolation works" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    return request.param


def dead_links(folder, names):
    return [name for name in names if not os.path.exists(f"{folder}/{name}")]


def fetch_dependencies(user, registry, name, repo):
    """Fills the user's own cache, as working on the project without pgsandbox would."""
    if name == "maven" and not (user.path / ".m2").exists():
        shutil.copytree(MAVEN_REPOSITORY, user.path / ".m2/repository",
                        ignore=dead_links)
        user.give(user.path / ".m2")
    elif name == "go":
        user.unconfined("go", "mod", "download", "-modcacherw", "all", cwd=repo)
    elif name == "cargo":
        index, cargo = user.path / "index", user.path / ".cargo"
        if not index.exists():
            registry.write_cargo_index(index)
            cargo.mkdir()
            (cargo / "config.toml").write_text('source.crates-io.replace-with = "mirror"\n'
                                               f'source.mirror.registry = "{index.as_uri()}"\n')
            user.give(index)
            user.give(cargo)
        user.unconfined("cargo", "fetch", cwd=repo)


def check_migrates(user, registry, tier, name, **options):
    with user.mcp(env={"PGSANDBOX_ISOLATION": tier}, **options) as mcp, mcp.sandbox() as box, \
            user.checkout(name) as repo:
        fetch_dependencies(user, registry, name, repo)
        envelope = box.call("run_repo_command", repoPath=str(repo), **MIGRATE[name])
        assert envelope["ok"] and not envelope["warnings"], str(envelope)
        result = envelope["result"]
        assert (result["isolation"], result["exitCode"]) == (tier, 0), result
        assert (result["connected"], result["blockedConnections"]) == (True, [])
        assert box.value(COLUMNS) == "id name price"
        sql, expected = TRACES[name]
        assert box.value(sql) == expected


@pytest.mark.parametrize("name", [name for name in MIGRATE if name not in ONCE])
def test_a_project_migrates(user, registry, tier, name):
    check_migrates(user, registry, tier, name)


@one_user
@pytest.mark.parametrize("name", ONCE)
def test_another_project_migrates(user, registry, tier, name):
    check_migrates(user, registry, tier, name)


@one_user
@pytest.mark.parametrize("tier", ["landlock"], indirect=True)
@pytest.mark.parametrize("name", ["alembic", "knex", "jdbc", "go"])
def test_drivers_connect_under_dockers_seccomp_profile(user, registry, tier, name):
    check_migrates(user, registry, tier, name,
                   preexec_fn=kernel.failing(errno.EPERM, "pidfd_getfd"))


@one_user
@pytest.mark.parametrize("name, command, compiling", [
    ("cargo", ["cargo", "check"], "shop-schema"),
    ("go", ["go", "build", "-v", "github.com/lib/pq/oid"], "github.com/lib/pq/oid"),
], ids=["cargo", "go"])
def test_a_dependency_is_compiled_once(user, registry, tier, name, command, compiling):
    with user.checkout(name) as repo:
        fetch_dependencies(user, registry, name, repo)
        runs = [user.with_database(tier, repo, command) for _ in range(2)]
    assert [(run["exitCode"], compiling in run["stderr"]) for run in runs] == [
        (0, True), (0, False)], runs


@one_user
def test_cargo_finds_a_git_dependency_in_the_users_cache(user, registry, tier):
    with user.checkout("cargo") as repo:
        library = repo.parent / f"library-{tier}"
        commit(library, {"Cargo.toml": '[package]\nname = "library"\nversion = "1.0.0"\n',
                         "src/lib.rs": ""})
        with open(repo / "Cargo.toml", "a") as manifest:
            manifest.write(f'library.git = "{library.as_uri()}"\n')
        fetch_dependencies(user, registry, "cargo", repo)
        shutil.rmtree(library)
        done = user.with_database(tier, repo, ["cargo", "check"])
    assert done["exitCode"] == 0 and "Checking library" in done["stderr"], done


# With --keepdb Django leaves its databases, so it is we who must drop them.
@pytest.mark.parametrize("user, keep", [(None, []), (None, ["--keepdb"]), ("nobody", [])],
                         ids=["django-drops", "we-drop", "nobody"], indirect=["user"])
def test_parallel_django_tests_leave_no_database(user, tier, keep):
    databases = "SELECT datname FROM pg_database ORDER BY 1"
    before = user.admin(databases)
    with user.checkout("django") as repo:
        done = user.with_database(tier, repo, [*DJANGO, "test", "--noinput", "--parallel=2", *keep],
                                  "--allow-create-database")
        assert done["exitCode"] == 0 and "Ran 2 tests" in done["stderr"], done
        used = [path.read_text() for path in repo.glob("*.database")]
    assert len(used) == 2
    assert all(name.startswith("test_") and name.endswith(("_1", "_2")) for name in used), used
    assert user.admin(databases) == before


@one_user
def test_django_tests_need_leave_to_create_databases(user, tier):
    with user.checkout("django") as repo:
        done = user.with_database(tier, repo, [*DJANGO, "test", "--noinput"])
    assert done["exitCode"] != 0 and "permission denied to create database" in done["stderr"], done


def test_django_tests_reach_their_live_server(user, tier):
    with user.checkout("django") as repo:
        done = user.with_database(tier, repo, [*DJANGO, "test", "--noinput", "shop.live"],
                                  "--allow-create-database")
    assert done["exitCode"] == 0 and "Ran 1 test" in done["stderr"], done
    assert done["blockedConnections"] == []


def test_django_does_not_migrate_the_database_that_its_env_file_names(user, tier, server):
    shared, address = server.new_admin(powers=""), f"127.0.0.1:{server.port}"
    tables = "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"
    with user.checkout("django") as repo:
        (repo / ".env").write_text(f"DATABASE_URL={shared}\n")
        done = user.with_database(tier, repo, [*DJANGO, "migrate"])
        assert done["exitCode"] != 0 and done["connected"] is False, done
        assert [blocked["address"] for blocked in done["blockedConnections"]] == [address]
        assert query(shared, tables) == [(0,)]

        done = user.with_database(tier, repo, [*DJANGO, "migrate"], "--allow-network", address)
        assert done["exitCode"] == 0 and query(shared, tables) != [(0,)], done


@pytest.mark.parametrize("name, command, output", [
    ("psql", ["npx", "--yes", "--prefer-offline", "greeter@1.0.0"], "hello\n"),
    ("go", ["go", "list", "-mod=mod", "github.com/lib/pq"], "github.com/lib/pq\n"),
], ids=["npx", "go"])
def test_a_download_needs_leave_and_is_kept(user, registry, tier, name, command, output):
    shutil.rmtree(user.path / "go", ignore_errors=True)
    with user.checkout(name) as repo:
        def run(*flags):
            registry.requests.clear()
            return user.run("with-database", *flags, "--", *command, cwd=repo,
                            env={"PGSANDBOX_ISOLATION": tier})

        done = run()
        assert done.returncode != 0 and not registry.requests, done
        assert done.stderr.endswith(f" --allow-network {registry.address}\n"), done.stderr

        done = run("--allow-network", registry.address)
        assert (done.returncode, done.stdout) == (0, output) and registry.requests, done
        assert not (user.path / "go").exists() and not list(user.path.glob(".npm/*"))

        done = run()
        assert (done.returncode, done.stdout) == (0, output), done
        assert "--allow-network" not in done.stderr
