"""check_migration with `base` finds a branch's own migrations by itself."""
import json
import os
import shutil
import subprocess
import tempfile
import venv
from pathlib import Path

import pytest

from support import kernel
from support.confinement import (CONFINED, MARKER, PYTHON, STRANGER, checkout, git, plant, program,
                                 warnings)
from support.harness import IS_ROOT, wait_until

ORDERS = """CREATE TABLE orders (id int PRIMARY KEY, total int);
INSERT INTO orders SELECT n, n FROM generate_series(1, 200) n;
"""
WAIT = "SET lock_timeout = '2s';\n"
ADD, UNDO_ADD = WAIT + "ALTER TABLE orders ADD paid int;\n", "ALTER TABLE orders DROP paid;\n"
INDEX = WAIT + "CREATE INDEX by_total ON orders (total);\n"
BLOCKING = "blocking_index_build"
# A migrator whose migrations are code. It needs an installed package, and a file that Git ignores.
MIGRATOR = """import os, pathlib, runpy, psycopg2
table = runpy.run_path("node_modules/lib/history.py")["TABLE"] + open(".env").read()
with psycopg2.connect(os.environ["DATABASE_URL"]) as conn, conn.cursor() as cur:
    cur.execute(f"CREATE TABLE IF NOT EXISTS {table} (version text)")
    cur.execute(f"SELECT version FROM {table}")
    done = {name for name, in cur.fetchall()}
    for file in sorted(pathlib.Path("db").glob("*.py")):
        if file.name not in done:
            cur.execute(runpy.run_path(file)["SQL"])
            cur.execute(f"INSERT INTO {table} VALUES (%s)", [file.name])
"""


class Repo:
    """A project on the branch "work", whose base "main" has `files`."""

    def __init__(self, home, top, files, folder=".", **settings):
        self.home, self.top, self.path = home, top, top / folder
        self.write(files)
        self.configure(**settings)
        checkout(top)
        git(top, "switch", "-c", "work")

    def write(self, files):
        for name, text in files.items():
            plant(self.path / name, text)

    def configure(self, **settings):
        self.write({".pgsandbox/project.json": json.dumps({"migrationPaths": ["db"], **settings})})

    def commit(self, files=None):
        self.write(files or {})
        git(self.top, "add", ".")
        git(self.top, "commit", "-m", "more")

    def run(self, *flags, base="main", cwd=None, **env):
        return self.home.envelope("check-migration", "--base", base, *flags, cwd=cwd or self.path,
                                  env=env)

    def check(self, *flags, **options):
        envelope = self.run("--fail-on", "never", *flags, **options)
        assert envelope["ok"], envelope["errors"]
        return envelope["result"]

    def refusal(self, *flags, **options):
        error, = self.run(*flags, **options)["errors"]
        return error


@pytest.fixture
def tmp_path():
    """Unlike pytest's own, another user can reach it."""
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o755)
        yield Path(path)


@pytest.fixture
def repo(shared_home, tmp_path):
    def make(files=None, **options):
        return Repo(shared_home, tmp_path / "top", files or {"db/1_orders.sql": ORDERS}, **options)
    return make


@pytest.fixture
def coded(repo):
    """A project in a subfolder, whose migrator is a command."""
    made = repo({"db/1_orders.py": f"SQL = {ORDERS!r}", "migrate.py": MIGRATOR, "pins.lock": "1",
                 ".gitignore": "node_modules\n.env\n", ".env": "_migrations",
                 "node_modules/lib/history.py": "TABLE = 'schema'"}, folder="api",
                migrationCommand=[PYTHON, "migrate.py"], migrationPaths=["db", "pins.lock"])
    made.write({"db/2_index.py": f"SQL = {INDEX!r}"})
    return made


def found(result):
    return [(each["code"], each.get("file")) for each in result["findings"]]


def checked(result):
    return [each["file"] for each in result["files"]]


def snapshot(top):
    """Any change to a file or a folder shows in its ctime."""
    return {path: path.lstat().st_ctime_ns for path in [top, *top.rglob("*")]}


def need(tier):
    if not (kernel.has_mount_namespaces() if tier == "namespaces" else kernel.landlock_abi() >= 2):
        pytest.skip(f"this machine cannot build the {tier} tier")
    return {"PGSANDBOX_ISOLATION": tier}


def test_one_line_after_init_checks_each_new_file_in_turn(repo, shared_home, tmp_path):
    app = repo(folder="api")
    git(app.top, "rm", "-rq", "api/.pgsandbox")
    app.commit()
    git(app.top, "branch", "-f", "main")
    shared_home.run("init", cwd=app.path, check=True)
    app.commit({"db/2_items.sql": "CREATE TABLE items (id int, name text);\n"
                                  "INSERT INTO items SELECT generate_series(1, 200)",
                "db/2_items.down.sql": "DROP TABLE items; DELETE FROM orders WHERE id > 1"})
    app.write({"db/3_rename.sql": "ALTER TABLE items RENAME TO goods; ALTER TABLE goods DROP name",
               "db/9_goods.sql": "CREATE INDEX ON goods (id); ALTER TABLE goods ALTER id TYPE text",
               "db/10_index.sql": INDEX + "SELECT 1 / (count(*) - 1) FROM orders WHERE id < 3"})
    git(app.top, "add", "api/db/3_rename.sql")
    before, tmp = snapshot(app.top), tmp_path / "tmp"
    tmp.mkdir()
    envelope = app.run(TMPDIR=tmp)
    result = envelope["result"]
    assert envelope["errors"][0]["code"] == "migration_check_failed"
    assert checked(result) == [f"api/db/{name}.sql" for name in
                               ("2_items", "3_rename", "9_goods", "10_index")]
    assert found(result) == [(BLOCKING, "api/db/10_index.sql"),
                             ("rollback_data_loss", "api/db/2_items.down.sql")]
    assert (result["findings"][0]["statementIndex"], result["findings"][0]["line"]) == (2, 2)
    assert result["base"] == {"ref": "main", "commit": git(app.top, "rev-parse", "main").strip()}
    assert result["statementCount"] == len(result["statements"]) == 9
    assert result["rollback"]["dataRestored"] is False
    assert "public.goods" not in result["bookkeepingTables"]
    assert snapshot(app.top) == before
    wait_until(lambda: not list(tmp.iterdir()), "the base's tree is gone")


def test_no_new_migration_passes_and_a_changed_one_does_not(repo):
    app = repo({f"db/{n}_{n}.sql": f"CREATE TABLE t{n} ();\n" for n in range(1, 5)})
    app.write({"README": "new", "db/1_1.down.sql": "DROP TABLE t1",
               "db/2_2.sql": "CREATE TABLE t2 ();\r\n"})
    envelope = app.run("--fail-on", "warning")
    result = envelope["result"]
    assert (envelope["ok"], envelope["warnings"], result["verdict"]) == (True, [], "pass")
    assert result["files"] == result["findings"] == result["notChecked"] == []
    app.write({"db/2_2.sql": "CREATE TABLE t2 (id int);\n"})
    (app.path / "db/3_3.sql").unlink()
    (app.path / "db/4_4.sql").rename(app.path / "db/5_4.sql")
    result = app.check()
    assert (result["verdict"], result["files"]) == ("fail", [])
    assert found(result) == [("merged_migration_changed", f"db/{n}_{n}.sql") for n in (2, 3, 4)]
    for finding, words in zip(result["findings"], ["edits it", "removes it", "to db/5_4.sql"]):
        assert words in finding["message"]


def test_a_command_builds_the_base_in_its_tree_and_migrates_in_ours(coded):
    before = snapshot(coded.top)
    result = coded.check()
    assert [code for code, _ in found(result)] == [BLOCKING]
    assert result["command"]["exitCode"] == 0 and "files" not in result
    assert snapshot(coded.top).keys() == before.keys()


@pytest.mark.slow
def test_a_lock_file_may_bring_migrations_so_the_command_runs(coded):
    (coded.path / "db/2_index.py").unlink()
    assert coded.check()["files"] == []
    coded.write({"pins.lock": "2"})
    result = coded.check()
    assert (result["verdict"], result["findings"], result["command"]["exitCode"]) == ("pass", [], 0)


@pytest.mark.slow
def test_an_installed_project_does_not_bring_the_branch_into_the_base(repo):
    """The virtualenv's .pth file leads to the checkout, as after `pip install -e .`."""
    main = MIGRATOR.replace('pathlib.Path("db")', 'pathlib.Path(__file__).with_name("db")')
    app = repo({"src/app/db/1_orders.py": f"SQL = {ORDERS!r}", "src/app/__main__.py": main,
                "src/app/__init__.py": "", ".gitignore": "node_modules\n.env\n.venv\n",
                ".env": "_migrations", "node_modules/lib/history.py": "TABLE = 'schema'"},
               migrationCommand=[".venv/bin/python", "-m", "app"], migrationPaths=["src/app/db"])
    venv.create(app.path / ".venv", system_site_packages=True, symlinks=True)
    plant(next(app.path.glob(".venv/lib/*/site-packages")) / "app.pth", f"{app.path}/src\n")
    app.write({"src/app/db/2_index.py": f"SQL = {INDEX!r}"})
    assert [code for code, _ in found(app.check())] == [BLOCKING]


CONCURRENTLY = "CREATE INDEX CONCURRENTLY by_total ON orders (total);\n"
FORMATS = {
    "goose": {"db/2_a.sql": f"-- +goose Up\n{ADD}-- +goose Down\n{UNDO_ADD}",
              "db/3_b.sql": f"-- +goose NO TRANSACTION\n-- +goose Up\n{CONCURRENTLY}"},
    "golang-migrate": {"db/2_a.up.sql": ADD, "db/2_a.down.sql": UNDO_ADD,
                       "db/3_b.up.sql": CONCURRENTLY, "db/3_b.down.sql": ""},
    "Flyway": {"db/V2__a.sql": ADD, "db/undo/U2__not_a.sql": UNDO_ADD,
               "db/V10__b.sql": CONCURRENTLY},
    "Prisma": {"db/2_a/migration.sql": ADD, "db/2_a/down.sql": UNDO_ADD,
               "db/3_b/migration.sql": "CREATE TABLE b ()",
               "db/migration_lock.toml": "provider = 'postgresql'"},
}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("name", FORMATS)
def test_a_migrators_files_are_judged_without_running_it_again(repo, name):
    app = repo(migrationCommand=["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", "db/1_orders.sql"])
    app.write(FORMATS[name])
    result = app.check()
    first, second = result["files"]
    assert (result["verdict"], result["findings"]) == ("pass", [])
    assert first["rollback"]["reapplied"] and second["rollback"] is None
    assert "public.orders.paid" in [each["key"] for each in first["schemaDiff"]["changes"]]


BACKFILL = "UPDATE orders SET paid = 1 WHERE id % 3 = 0;\n"
SCAN = ADD + BACKFILL


@pytest.mark.slow
@pytest.mark.parametrize("word, files, codes", [
    ("any", {"db/2_a.sql": SCAN}, ["blocking_scan"]),
    ("any", {"db/2_a.sql": ADD, "db/3_b.sql": BACKFILL}, []),
    ("any", {"db/V2__a.sql": SCAN, "db/V2__a.sql.conf": "executeInTransaction=false"}, []),
    ("sqlx", {"db/2_a.sql": CONCURRENTLY}, ["migration_failed"]),
    ("sqlx", {"db/2_a.sql": "-- no-transaction\n" + CONCURRENTLY}, []),
    ("diesel", {"db/2_a/up.sql": CONCURRENTLY, "db/2_a/down.sql": "-- nothing yet",
                "db/2_a/metadata.toml": "run_in_transaction = false\n"}, []),
    ("-database", {"db/2_a.up.sql": WAIT + CONCURRENTLY}, ["migration_failed"])])
def test_each_file_gets_the_transaction_that_its_migrator_gives_it(repo, word, files, codes):
    """`word` stands in the stored command, as it would in the real migrator's."""
    app = repo({"db/1_orders.sql": ORDERS}, migrationCommand=["./migrate", word])
    program(app.path / "migrate", "exec psql -Xq -f db/1_orders.sql")
    app.commit()
    app.write(files)
    assert [code for code, _ in found(app.check(base="HEAD"))] == codes


@pytest.mark.slow
def test_the_first_failure_ends_the_check(repo):
    app = repo()
    app.write({"db/2_a.sql": "", "db/3_b.sql": "SELECT 1;\nSELEC", "db/3_b.down.sql": "SELECT",
               "db/4_c.sql": INDEX})
    result = app.check()
    assert found(result) == [("migration_failed", "db/3_b.sql"), ("no_change", "db/2_a.sql")]
    assert checked(result) == ["db/2_a.sql", "db/3_b.sql"]
    assert "not_reached" in [gap["code"] for gap in result["notChecked"]]


@pytest.mark.slow
def test_a_table_that_takes_an_old_ones_place_is_not_new(repo):
    app = repo()
    app.write({"db/2_a.sql": "ALTER TABLE orders RENAME TO sales; CREATE TABLE orders (LIKE sales);"
                             "INSERT INTO orders TABLE sales",
               "db/3_b.sql": INDEX + "CREATE INDEX ON sales (total)"})
    assert {each["table"] for each in app.check()["findings"] if each["code"] == BLOCKING} == {
        "public.orders", "public.sales"}


@pytest.mark.slow
def test_a_base_that_has_moved_on_and_a_merge_in_progress(repo):
    app = repo()
    app.commit({"db/3_index.sql": INDEX})
    git(app.top, "switch", "main")
    app.commit({"db/2_add.sql": ADD})
    git(app.top, "switch", "work")
    envelope = app.run()
    assert found(envelope["result"]) == [(BLOCKING, "db/3_index.sql")]
    assert "main has migrations that this branch lacks, such as db/2_add.sql" in warnings(envelope)
    git(app.top, "merge", "--no-commit", "main")
    envelope = app.run()
    assert (checked(envelope["result"]), envelope["warnings"]) == (["db/3_index.sql"], [])


@pytest.mark.slow
def test_a_shallow_clone_serves_if_its_head_is_the_merge(repo, tmp_path):
    app, clone = repo(), tmp_path / "clone"
    app.commit({"db/2_add.sql": ADD})
    app.commit({"db/3_index.sql": INDEX})
    git(app.top, "switch", "-c", "merged", "main")
    git(app.top, "merge", "--no-ff", "work")
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", f"file://{app.top}", clone)
    assert checked(app.check(base="origin/main", cwd=clone)) == ["db/2_add.sql", "db/3_index.sql"]
    git(clone, "switch", "work")
    error = app.refusal(base="origin/main", cwd=clone)
    assert error["code"] == "base_unavailable" and "shallow clone" in error["message"]
    assert "fetch-depth: 0" in error["hint"]


@pytest.mark.slow
@pytest.mark.parametrize("tier", CONFINED)
def test_a_linked_worktree_and_another_users_checkout(coded, tmp_path, tier):
    env, linked = need(tier), tmp_path / "linked"
    coded.write({"db/1_orders.py": f"SQL = {ORDERS!r} # {tier}, so that it is built here"})
    git(coded.top, "commit", "-am", "edit")
    git(coded.top, "worktree", "add", linked)
    for name in ("db/2_index.py", ".env"):
        shutil.copy(coded.path / name, linked / "api" / name)
    shutil.copytree(coded.path / "node_modules", linked / "api/node_modules")
    if IS_ROOT:
        subprocess.run(["chown", "-R", str(STRANGER), coded.top, linked], check=True)
    before = snapshot(coded.top / ".git")
    result = coded.check(base="HEAD", cwd=linked / "api", **env)
    assert [code for code, _ in found(result)] == [BLOCKING]
    assert snapshot(coded.top / ".git") == before


@pytest.mark.sampled(1)
@pytest.mark.parametrize("tier", CONFINED)
def test_a_program_in_gits_configuration_is_confined(repo, tmp_path, tier):
    """The filter writes the base's migration, so an error in that tells what it could do."""
    app = repo({"db/1_orders.sql": ORDERS, ".gitattributes": "*.sql filter=mine\n"})
    outside = plant(tmp_path / "outside/secret")
    program(app.top / "filter", f"""
        can() {{ "$@" >/dev/null 2>&1 && printf yes || printf no; }}
        printf 'SELECT read_%s_outside_%s_write_%s_socket_%s' "$(can cat {app.top}/tracked)" \\
            "$(can grep {MARKER} {outside})" "$(can touch {app.top}/ran)" \\
            "$(can {PYTHON} -c 'import socket; socket.socket()')" """)
    git(app.top, "config", "filter.mine.smudge", app.top / "filter")
    app.write({"db/2_add.sql": ADD})
    assert "read_yes_outside_no_write_no_socket_no" in app.refusal(**need(tier))["message"]


@pytest.mark.slow
def test_git_that_hangs_is_ended_and_leaves_nothing(repo, tmp_path):
    app = repo({"db/1_orders.sql": ORDERS, ".gitattributes": "*.sql filter=mine\n"})
    tmp = tmp_path / "tmp"
    tmp.mkdir()
    git(app.top, "config", "filter.mine.smudge", "sleep 600")
    error = app.refusal("--timeout-seconds", "1", TMPDIR=tmp)
    assert error["code"] == "command_timeout" and "Git took over 1 s" in error["message"]
    wait_until(lambda: not list(tmp.iterdir()), "the base's tree is gone")


@pytest.mark.slow
def test_links_are_followed_and_other_files_are_not_needed(repo, tmp_path):
    app, clone = repo({"db/0_first.sql": "SELECT", "lib/orders.sql": ORDERS}), tmp_path / "clone"
    app.commit({"tracked": "two", "db/2_b.sql": "CREATE TABLE b ()"})
    git(app.top, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", f"file://{app.top}", clone)
    assert checked(app.check(base="origin/main", cwd=clone)) == ["db/2_b.sql"]
    (app.path / "db/1_orders.sql").symlink_to("../lib/orders.sql")
    app.commit()
    app.write({"db/3_index.sql": INDEX})
    assert found(app.check(base="HEAD")) == [(BLOCKING, "db/3_index.sql")]


@pytest.mark.slow
def test_a_template_is_the_starting_point_and_base_still_chooses(repo, shared_home):
    app = repo()
    app.write({"db/2_index.sql": WAIT + "CREATE INDEX ON orders (only_there)"})
    with shared_home.sandbox() as box:
        box.sql(ORDERS + "ALTER TABLE orders ADD only_there int")
        result = app.check("--database-id", box.id)
    assert found(result) == [(BLOCKING, "db/2_index.sql")] and "templateId" not in result
    result = app.check("--sql", ADD)
    assert (result["verdict"], result["templateId"].split("@")[0]) == ("pass", "migrated")


@pytest.mark.slow
def test_a_first_migration_and_a_folder_that_moved(repo):
    app = repo()
    git(app.top, "mv", "db", "sql")
    app.configure(migrationPaths=["sql"])
    app.write({"sql/2_index.sql": INDEX})
    assert found(app.check()) == [(BLOCKING, "sql/2_index.sql")]
    app.path = app.top / "new"
    app.configure()
    app.write({"db/1_orders.sql": ORDERS, "db/2_index.sql": INDEX})
    envelope = app.run()
    assert envelope["result"]["verdict"] == "pass" and len(envelope["result"]["files"]) == 2
    assert "main has no migration" in warnings(envelope)


def test_what_cannot_be_compared_is_refused(repo):
    app = repo()
    error = app.refusal(base="origin/main")
    assert error["code"] == "base_unavailable" and 'no commit "origin/main"' in error["message"]
    assert app.refusal("--migrated")["code"] == "invalid_arguments"
    app.configure(migrationPaths=["bd"])
    assert "migrationPaths names bd" in app.refusal()["message"]
    shutil.rmtree(app.top / ".git")
    assert "no Git checkout" in app.refusal()["message"]


@pytest.mark.slow
def test_a_ref_is_no_option_and_a_submodule_is_refused(repo, mcp, tmp_path):
    app = repo()
    error = mcp.error("check_migration", base="--git-dir", repoPath=str(app.path))
    assert error["code"] == "invalid_arguments"
    assert "needs repoPath" in mcp.error("check_migration", base="main")["message"]
    assert "needs Git" in app.refusal(PATH=tmp_path)["hint"]
    plant(tmp_path / "lib/2_add.sql", ADD)
    git(app.top, "submodule", "add", checkout(tmp_path / "lib"), "db/lib")
    app.commit()
    assert "is in the submodule db/lib" in app.refusal(base="HEAD")["message"]


@pytest.mark.slow
def test_serve_holds_base_to_its_root(coded, shared_home):
    coded.write({"pins.lock": str(os.getpid())})
    git(coded.top, "commit", "-am", "so that it is built here")
    with shared_home.serve("--repo-root", coded.top) as web:
        envelope = web.call("check_migration", base="HEAD", repoPath="api", failOn="never")
        assert [code for code, _ in found(envelope["result"])] == [BLOCKING]
        assert web.error("check_migration", base="main", repoPath="..")["code"] == (
            "repo_outside_root")
    with shared_home.serve("--repo-root", coded.path) as web:
        error = web.error("check_migration", base="main", repoPath=".")
        assert "no Git checkout beneath --repo-root" in error["message"]
