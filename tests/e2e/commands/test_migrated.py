"""`migrated` starts from a repository's migrations, in a template that is found by their hash."""
import contextlib
import json
import shutil
import uuid

import pytest

from support.harness import TIMEOUT, wait_until

pytestmark = pytest.mark.halved

LIST = "SELECT string_agg(step, ' ' ORDER BY n) FROM log"
PSQL = ["psql", "-XAtc", LIST]
APPLY = "echo >>builds; cat db/*.sql | psql -Xq -v ON_ERROR_STOP=1"


def step(name):
    return f"INSERT INTO log (step) VALUES ('{name}');\n"


class Checkout:
    """A plain folder of migrations, whose hash is this test's alone."""

    def __init__(self, home, path, like=None):
        self.home, self.path = home, path
        if like:
            shutil.copytree(like.path, path)
        else:
            self.write("db/1_log.sql",
                       f"-- {uuid.uuid4()}\nCREATE TABLE log (n serial, step text);")
            self.settings()

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def settings(self, **keys):
        self.write(".pgsandbox/project.json", json.dumps({"migrationPaths": ["db"], **keys}))

    def use_script(self, script, **keys):
        self.write("migrate", "#!/bin/sh\n" + script)
        (self.path / "migrate").chmod(0o755)
        self.settings(migrationCommand=["./migrate"], **keys)

    def args(self, *flags, command=PSQL):
        return ["with-database", "--json", "--repo-path", self.path, *(flags or ["--migrated"]),
                "--", *command]

    def report(self, *flags):
        return json.loads(self.home.run(*self.args(*flags)).stdout)

    def run(self, *flags):
        """The steps that the command saw, and whether this run built its template."""
        report = self.report(*flags)
        assert report["status"] == "succeeded", report
        return report["command"]["stdout"].strip(), report["template"]["built"]

    def ok(self, tool, **inputs):
        return self.home.ok(tool, repoPath=str(self.path), **inputs)

    def envelope(self, tool, **inputs):
        return self.home.call(tool, **{"repoPath": str(self.path), **inputs})

    def error(self, tool, **inputs):
        (error,) = self.envelope(tool, **inputs)["errors"]
        return error


@pytest.fixture
def one(shared_home, tmp_path):
    yield Checkout(shared_home, tmp_path / "one")
    for template in shared_home.ok("list_templates"):
        if template.get("builtFrom", {}).get("repoPath", "").startswith(f"{tmp_path}/"):
            shared_home.ok("delete_template", templateName=template["templateId"])


def branch(one, name):
    other = Checkout(one.home, one.path.with_name(name), like=one)
    other.write(f"db/2_{name}.sql", step(name))
    return other


def test_a_plain_folder_is_applied_in_order_and_then_the_seed(one):
    for name, text in {
        "10_c.sql": "-- +goose Up\n" + step("10") + "-- +goose Down\nDROP TABLE log;",
        "2_b.up.sql": b"\xef\xbb\xbf" + step("2").encode() + b"SET search_path = '';\r\n",
        "V2.1__d.SQL": step("2.1") + "CREATE INDEX CONCURRENTLY ON log (n);",
        "9_dir/up.sql": step("9"), "11_scale_down.sql": step("11"), "12_up.sql": "",
        "R__views.sql": step("R"), "0_seed.sql": step("seed"),
    }.items():
        one.write(f"db/{name}", text)
    for name in ("2_b.down.sql", "U2.1__d.sql", "9_dir/down.sql", "12_down.sql", "3.undo.x.sql",
                 "revert/1.sql", ".#4.sql", "README.md"):
        one.write(f"db/{name}", "DROP TABLE log;")
    one.settings(seedCommand=["psql", "-Xqf", "db/0_seed.sql"])
    assert one.run() == ("2 2.1 9 10 11 R seed", True)
    assert one.run() == ("2 2.1 9 10 11 R seed", False)


@pytest.mark.slow
@pytest.mark.parametrize("text, words", [
    ("SELECT 1;\r\n\r\n-- why\r\nSELECT nope;", 'db/2.sql, line 4: column "nope" does not exist'),
    ("SELECT 1;\n\\i other.sql", "db/2.sql: line 2: \\i is a psql command"),
    (b"SELECT 1;\nSELECT '\xe9';", "db/2.sql: line 2 is not UTF-8")])
def test_a_bad_file_is_named_with_its_line(one, text, words):
    one.write("db/2.sql", text)
    assert words in one.report()["provisionError"]


def test_a_link_shows_the_front_no_other_kind_of_file(one):
    one.write(".env", "TOKEN=hunter2")
    (one.path / "db/2.sql").symlink_to("../.env")
    error = one.report()["provisionError"]
    assert "db/2.sql: it is not a .sql file" in error and "hunter2" not in error


@pytest.mark.slow
def test_parallel_runs_of_two_worktrees_build_once_each(one):
    one.use_script(APPLY)
    checkouts = [branch(one, "a"), branch(one, "b")]
    for builds in 2, 0:
        with contextlib.ExitStack() as stack:
            runs = [stack.enter_context(one.home.start(*each.args(), text=True))
                    for each in checkouts * 4]
            reports = [json.loads(run.communicate(timeout=4 * TIMEOUT)[0]) for run in runs]
        assert [report["command"]["stdout"] for report in reports] == ["a\n", "b\n"] * 4
        assert sum(report["template"]["built"] for report in reports) == builds
    assert [(each.path / "builds").read_text() for each in checkouts] == ["\n", "\n"]
    assert Checkout(one.home, one.path.with_name("c"), like=checkouts[0]).run() == ("a", False)


@pytest.mark.slow
def test_a_file_that_a_command_names_is_part_of_the_hash(one):
    one.use_script(APPLY, seedCommand=["psql", "-Xq", "--file=seed.sql"])
    for name in "old", "new":
        one.write("seed.sql", step(name))
        assert one.run() == (name, True)


@pytest.mark.slow
def test_what_a_script_imports_is_part_of_the_hash(one):
    one.use_script("cat db/1_log.sql sql/step.sql | psql -Xq")
    one.write("db/2.ts", 'import { a } from "../lib/a.js"; log("../builds.log", "../../out.js")')
    one.write("lib/a.ts", "require('./b'); require('../db/2')")
    one.write("lib/b/index.cjs", "read(`../../sql/step.sql`); require('../a')")
    for name in "old", "new":
        one.write("sql/step.sql", step(name))
        assert one.run() == (name, True)
    for unrelated in "builds.log", "lib/c.ts", "../out.js":
        one.write(unrelated, "changed")
    assert one.run() == ("new", False)


# Each has the migrations, the files that they are followed to, and files that they are not.
IMPORTS = {
    "ruby": (
        {"db/2.rb": 'require_relative "../lib/a"\nrequire "c"\nrequire_relative "../../out"'},
        {"lib/a.rb": "require_relative('deep/b.rb')", "lib/deep/b.rb": "require_relative '../a'"},
        ["lib/c.rb", "db.rb", "../out.rb"]),
    "psql": (
        {"db/2.sql": "\ufeff\\i lib/a.psql;\r\n\\if c\r\n\\ir c\r\n\\i ../out.sql"},
        {"lib/a.psql": "SELECT 1; \\ir 'deep/b c'", "lib/deep/b c": "\\include top.sql",
         "top.sql": "\\include_relative lib/d.sql", "lib/d.sql": "\\ir a.psql"},
        ["c", "../out.sql"]),
    "python": (
        {"db/v/2.py": "import os, lib.a as x\r\nfrom pkg import (  # why\r\n  B as b,\r\n  c,\r\n)"
                      "\r\ndef up():\r\n  from ...near \\\r\n    import f"},
        {"lib/a.py": "from . import b\nimport app.views", "lib/b.py": "from lib.c import f",
         "lib/c.py": "import a", "src/pkg/__init__.py": "", "src/pkg/c.py": "", "near.py": ""},
        ["app/views.py", "lib/unused.py", "x.py", "src/pkg/b.py"]),
}


@pytest.mark.slow
@pytest.mark.parametrize("language", IMPORTS)
def test_an_edit_to_a_helper_rebuilds(one, language):
    migrations, helpers, unrelated = IMPORTS[language]
    one.use_script("psql -Xqf db/1_log.sql")
    for name, text in {**migrations, **helpers}.items():
        one.write(name, text)
    assert one.run() == ("", True)
    for name, text in helpers.items():
        one.write(name, text + "\n")
        assert one.run() == ("", True), name
    for name in unrelated:
        one.write(name, "changed")
    assert one.run() == ("", False)


@pytest.mark.slow
def test_supabases_seed_may_be_edited(one):
    shutil.rmtree(one.path / ".pgsandbox")
    one.write("supabase/config.toml", "")
    (one.path / "db").rename(one.path / "supabase/migrations")
    one.write("supabase/seed.sql", step("old"))
    assert one.home.envelope("init", "--json", cwd=one.path)["ok"]
    named = ["--migrated", "--name", f"dev-{uuid.uuid4().hex[:8]}"]
    first = one.report(*named)
    try:
        assert first["command"]["stdout"] == "old\n"
        one.write("supabase/seed.sql", step("new"))
        again = one.report(*named)
        assert (again["command"]["exitCode"], again["command"]["stdout"]) == (0, "old\n")
    finally:
        one.home.ok("delete_database", databaseId=first["sandbox"]["databaseId"])
    assert one.run() == ("new", True)
    one.write("supabase/seed.sql", "SELECT nope;")
    assert "the seed command" in one.report()["provisionError"]


@pytest.mark.slow
@pytest.mark.parametrize("undone", [False, True])
def test_files_that_change_during_a_build_are_not_stored_under_the_old_hash(one, undone):
    one.write("db/2.sql", step("old"))
    one.write("new.sql", step("new"))
    one.use_script(f"cp db/2.sql old.sql; [ -e builds ] || cp new.sql db/2.sql; {APPLY}"
                   + ("; cp old.sql db/2.sql" if undone else ""))
    assert one.run() == ("old" if undone else "new", True)
    one.write("db/2.sql", step("old"))
    assert one.run() == ("old", not undone)


@pytest.mark.slow
def test_a_build_that_always_changes_its_files_serves_one_run(one):
    one.use_script(APPLY + "; echo >>db/log")
    assert "serves this run alone" in " ".join(one.report()["warnings"])
    assert one.run() == ("", True)


@pytest.mark.slow
def test_a_bare_name_means_the_callers_branch(one, tmp_path):
    name = uuid.uuid4().hex
    flags = ["--template", name, "--template-key", "db",
             "--template-command", json.dumps(["sh", "-c", APPLY])]
    a, b, c = (branch(one, each) for each in "abc")
    check = {"templateName": name, "sql": "SELECT 1", "failOn": "never"}
    assert a.run(*flags) == ("a", True)
    assert "may be another branch's" in " ".join(b.envelope("check_migration", **check)["warnings"])
    b_id = b.report(*flags)["template"]["id"]
    b.write("db/3.sql", step("to check"))
    assert [each.run("--template", name)[0] for each in (a, b)] == ["a", "b"]
    assert b.ok("check_migration", **check)["templateId"] == b_id
    error = c.error("check_migration", **check)
    assert error["code"] == "ambiguous_selector" and b_id in error["message"]
    result = c.ok("run_repo_command", templateName=b_id, command=PSQL)
    assert (result["stdout"], result["deleted"]) == ("b\n", True)
    with one.home.sandbox() as saved:
        assert c.error("reset_database", databaseId=saved.id,
                       templateName=name)["code"] == "ambiguous_selector"
    assert one.home.ok("delete_template", templateName=name)["deleted"]
    assert name not in [each["templateName"] for each in one.home.ok("list_templates")]
    assert list((one.home.state / "locks").glob(f"*/{name}@*")) == []


@pytest.mark.slow
def test_old_builds_are_evicted_unless_in_use(home, tmp_path):
    one = Checkout(home, tmp_path / "one")
    with home.sandbox() as db:
        db.ok("create_template_from_sandbox", templateName="migrated")
    wait = ["sh", "-c", "touch began; until [ -e go ]; do sleep 0.05; done"]
    with home.start(*one.args(command=wait), text=True) as running:
        try:
            wait_until((one.path / "began").exists, "the command has begun")
            ids = []
            for i in range(17):
                one.write("db/2.sql", step(i))
                ids.append(one.report()["template"]["id"])
        finally:
            (one.path / "go").touch()
        in_use = json.loads(running.communicate(timeout=TIMEOUT)[0])["template"]["id"]
    assert {each.get("templateId") for each in home.ok("list_templates")} == {
        None, in_use, *ids[1:]}


def test_migrated_keeps_the_rows_of_a_sandbox_until_it_is_reset(one):
    sandbox = {"databaseId": one.ok("create_database", migrated=True)["databaseId"]}
    try:
        one.home.ok("run_sql", sql=step("mine"), **sandbox)
        one.write("db/2.sql", step("2"))
        run = {"migrated": True, "command": PSQL, **sandbox}
        assert one.ok("run_repo_command", **run)["stdout"] == "mine 2\n"
        one.write("db/2.sql", step("edited"))
        assert "db/2.sql: it has changed" in one.error("run_repo_command", **run)["message"]
        one.ok("reset_database", migrated=True, **sandbox)
        assert one.ok("run_repo_command", **run)["stdout"] == "edited\n"
    finally:
        one.home.ok("delete_database", **sandbox)


def test_a_file_that_was_renamed_is_not_applied_again(one):
    for name in "2", "3":
        one.write(f"db/{name}.sql", step("twin"))
    with one.home.sandbox() as db:
        run = {"migrated": True, "command": PSQL, "databaseId": db.id}
        assert one.ok("run_repo_command", **run)["stdout"] == "twin twin\n"
        (one.path / "db").rename(one.path / "sql")
        one.settings(migrationPaths=["sql"])
        moved = one.envelope("run_repo_command", **run)
        assert (moved["result"]["stdout"], moved["warnings"]) == ("twin twin\n", [])
        one.write("sql/4.sql", step("twin"))
        assert one.ok("run_repo_command", **run)["stdout"] == "twin twin twin\n"


@pytest.mark.slow
def test_tools_share_a_template_with_the_shell(one):
    one.use_script(APPLY)
    result = one.ok("run_repo_command", migrated=True, command=PSQL)
    assert (result["templateBuilt"], result["deleted"]) == (True, True)
    assert result["databaseId"] not in json.dumps(one.home.ok("list_databases"))
    check = one.ok("check_migration", migrated=True, sql="DROP TABLE log", failOn="never")
    assert check["templateId"] == result["templateId"]
    assert one.run() == ("", False)


def test_a_migration_that_never_connects_is_not_saved(one):
    one.use_script("echo done")
    error = one.error("create_database", migrated=True)
    assert error["code"] == "command_not_connected" and "done" in error["message"]
    assert str(one.path) not in json.dumps(one.home.ok("list_templates"))


@pytest.mark.parametrize("tool, inputs, words", [
    ("create_database", {}, "repoPath needs migrated"),
    ("create_database", {"migrated": True, "repoPath": None}, "migrated needs repoPath"),
    ("reset_database", {"migrated": True, "empty": True}, "takes the place"),
    ("run_repo_command", {"templateName": "t", "databaseName": "d"}, "with a sandbox"),
    ("run_repo_command", {"migrated": True}, "needs a command"),
    ("check_migration", {"migrated": True}, "already run"),
    ("check_migration", {"migrated": True, "templateName": "t"}, "one starting point")])
def test_inputs_must_fit(one, tool, inputs, words):
    assert words in one.error(tool, **inputs)["message"]
