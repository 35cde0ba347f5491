"""`init`, and prepare_for_repo with `detect`: what they find, write, keep and refuse."""
import json
import os
import re

import pytest

from cases.migrators import ALEMBIC, CASES, KNEX, NEEDS, TABLE
from support.harness import ROOT

PROJECT = ".pgsandbox/project.json"


class Repo:
    def __init__(self, home, path):
        self.home, self.path = home, path

    def write(self, files, under="."):
        for name, text in files.items():
            path = self.path / under / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def init(self, *flags):
        return self.home.envelope("init", "--json", *flags, cwd=self.path)

    def stored(self):
        values = json.loads((self.path / PROJECT).read_text())
        del values["preparedAt"]
        return values


@pytest.fixture
def repo(shared_home, tmp_path):
    return Repo(shared_home, tmp_path)


@pytest.mark.sampled(12)
@pytest.mark.parametrize("name", CASES)
def test_each_migrator_is_recognised(repo, name):
    migrator, files, values = CASES[name]
    repo.write(files)
    envelope = repo.init()
    assert envelope["result"]["detected"]["migrator"] == migrator
    assert repo.stored() == values
    assert len(envelope["warnings"]) == (migrator == "supabase"), envelope["warnings"]


def test_the_cases_and_the_manual_have_every_migrator(repo):
    known = repo.init("--migrator", "other")["errors"][0]["message"].split("one of ")[1].split(", ")
    manual = (ROOT / "docs/reference/migrators.md").read_text().split("\n## ")[1]
    assert set(known) == {migrator for migrator, _, _ in CASES.values()}
    assert known == re.findall(r"^\| `([a-z-]+)` \|", manual, re.M)


@pytest.mark.parametrize("encode", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), lambda text: text.encode("utf-16"),
    lambda text: b"# caf\xe9\n" + text.encode()], ids=["windows", "utf-16", "latin-1"])
def test_files_as_editors_save_them(repo, encode):
    _, files, values = CASES["alembic in a uv workspace, asynchronous"]
    repo.write({name: encode(text) for name, text in files.items()})
    assert repo.init()["ok"] and repo.stored() == values


@pytest.mark.parametrize("name, text, needs", NEEDS)
def test_what_migrations_need(repo, name, text, needs):
    repo.write({**KNEX, f"migrations/{name}": text})
    assert repo.init()["warnings"] == []
    assert {key: value for key, value in repo.stored().items()
            if key in ("superuser", "extensions")} == needs


def test_a_role_that_no_migration_makes_is_named(repo):
    repo.write({"db/1.sql": TABLE + "GRANT SELECT ON item TO reporting;"})
    assert "db/1.sql grants to the role reporting" in repo.init()["warnings"][0]


def test_settings_that_read_no_variable_are_named_but_not_quoted(repo):
    repo.write({**KNEX, "knexfile.js": 'export default { connection: "postgres://a:hunter2@db" }'})
    envelope = repo.init()
    assert "knexfile.js, so the project may not use the sandbox" in envelope["warnings"][0]
    assert "hunter2" not in json.dumps([envelope, repo.stored()])


def test_it_says_what_and_why_and_runs_nothing(repo):
    repo.write({**KNEX, "seeds/1.js": "", "migrations/2.sql": "CREATE ROLE a;",
                "package.json": "{}", "bin/npx": f"#!/bin/sh\ntouch {repo.path}/ran\n",
                "compose.yaml": "services: {db: {image: postgres:17}}"})
    (repo.path / "bin/npx").chmod(0o755)
    shown = repo.home.run("init", cwd=repo.path, check=True,
                          env={"PATH": f"{repo.path}/bin:{os.environ['PATH']}"}).stdout
    for text in ("Found knex.", "knexfile.js shows knex", 'migrations/2.sql has "create role"',
                 '"seed:run"', "Postgres 17", "with-database --migrated"):
        assert text in shown
    assert "seedCommand" not in repo.stored() and not (repo.path / "ran").exists()
    assert "seeds" in repo.stored()["migrationPaths"]


def test_no_value_is_overwritten(repo):
    own = {"migrationCommand": ["make", "db"], "allowCreateDatabase": False, "mine": 1,
           "env": {"A": "b"}, "migrationPaths": ["Makefile"], "databaseUrlEnv": "MY_URL"}
    repo.write(CASES["django in a folder, with a virtualenv and a variable for each part"][1])
    repo.write({PROJECT: json.dumps(own)})
    detected = repo.home.ok("prepare_for_repo", repoPath=str(repo.path), detect=True)["detected"]
    assert repo.stored() == own
    assert sorted(detected["kept"]) == [
        "allowCreateDatabase", "env", "migrationCommand", "migrationPaths"]


def test_a_second_run_changes_nothing(repo):
    repo.write(CASES["prisma"][1])
    repo.init()
    assert repo.init()["result"]["detected"]["kept"] == [] and repo.stored() == CASES["prisma"][2]


def test_several_candidates_must_be_chosen_from(repo):
    repo.write(KNEX, "web")
    repo.write(ALEMBIC, "api")
    repo.write(ALEMBIC, "jobs")
    error = repo.init()["errors"][0]
    assert error["code"] == "ambiguous_migrator" and "--migrator alembic:api" in error["hint"]
    assert re.findall(r"\w+:\w+", error["message"]) == ["alembic:api", "alembic:jobs", "knex:web"]
    assert repo.init("--migrator", "alembic")["errors"][0]["code"] == "ambiguous_migrator"
    for absent in ("rails", "knex:api", "alembic:..", "alembic:missing"):
        assert repo.init("--migrator", absent)["errors"][0]["code"] == "migrator_not_found"
    assert not (repo.path / ".pgsandbox").exists()
    assert repo.init("--migrator", "alembic:./jobs/")["ok"]
    assert repo.stored()["commandDirectory"] == "jobs"


def test_without_a_candidate_it_says_what_to_pass(repo):
    error = repo.init()["errors"][0]
    assert error["code"] == "migrator_not_found" and "--migration-path" in error["hint"]
    assert not (repo.path / ".pgsandbox").exists()
    assert repo.init("--migration-command", '["make", "db"]', "--migration-path", "db")["ok"]
    assert repo.stored()["migrationPaths"] == ["db"]


def test_nothing_outside_the_repository_is_read(shared_home, tmp_path):
    Repo(shared_home, tmp_path).write(KNEX, "outside")
    repo = Repo(shared_home, tmp_path / "app")
    repo.path.mkdir()
    for name, target in {"linked": "../outside", "knexfile.js": "../outside/knexfile.js",
                         "loop": ".", "manage.py": "/dev/zero"}.items():
        (repo.path / name).symlink_to(target)
    os.mkfifo(repo.path / "alembic.ini")
    assert repo.init()["errors"][0]["code"] == "migrator_not_found"
    repo.write({"api/alembic.ini": "script_location = ../../outside/migrations"})
    assert any("were not found" in warning for warning in repo.init()["warnings"])
    assert repo.stored()["migrationPaths"] == ["api/alembic.ini"]


@pytest.mark.slow
def test_a_huge_tree_is_searched_only_so_far(repo):
    repo.write(KNEX, "z/api")
    for folder in range(5):
        repo.write({f"data{folder}/0": ""})
        for n in range(1, 40_001):
            os.link(repo.path / f"data{folder}/0", repo.path / f"data{folder}/{n}")
    envelope = repo.init()
    assert not envelope["ok"] and "too large to search whole" in envelope["warnings"][0]
    assert repo.init("--migrator", "knex:z/api")["warnings"] == []


@pytest.mark.slow
def test_the_template_follows_a_pattern_and_env(repo):
    def tables(**env):
        repo.write({PROJECT: json.dumps({"migrationPaths": ["api/**/steps"], "env": env})})
        report = json.loads(repo.home.run(
            "with-database", "--migrated", "--result-format", "json", "--", "psql", "-XAtc",
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1",
            cwd=repo.path, check=True).stdout)
        return report["template"]["built"], report["command"]["stdout"].split()

    repo.write({"api/a/steps/1.sql": "CREATE TABLE a ()", "steps/1.sql": "CREATE TABLE outside ()"})
    assert tables() == (True, ["a"])
    repo.write({"api/node_modules/steps/1.sql": "CREATE TABLE theirs ()", "api/a/code.py": ""})
    assert tables() == (False, ["a"])
    repo.write({"api/b/c/steps/1.sql": "CREATE TABLE b ()"})
    assert tables() == (True, ["a", "b"])
    assert tables(MODE="test") == (True, ["a", "b"])
