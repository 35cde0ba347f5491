"""What project.json says that a project needs is given to the sandboxes that are made for it."""
import json

import pytest

FACTS = ("SELECT rolsuper, rolcreatedb, (SELECT string_agg(extname, ',' ORDER BY extname) "
         "FROM pg_extension) FROM pg_roles WHERE rolname = current_user")


def store(path, **settings):
    (path / ".pgsandbox").mkdir(exist_ok=True)
    (path / ".pgsandbox/project.json").write_text(json.dumps(settings))


def facts(home, path, *flags):
    return home.run("with-database", *flags, "--", "psql", "-XAtc", FACTS, cwd=path,
                    check=True).stdout.strip()


def test_needs_add_to_the_flags(shared_home, tmp_path):
    store(tmp_path, allowCreateDatabase=True, extensions=["citext", "hstore"])
    flags = ("--extension", "hstore", "--extension", "ltree")
    assert facts(shared_home, tmp_path, *flags) == "f|t|citext,hstore,ltree,plpgsql"


def test_a_flag_wins(shared_home, tmp_path):
    store(tmp_path, superuser=True)
    assert facts(shared_home, tmp_path) == "t|t|plpgsql"
    assert facts(shared_home, tmp_path, "--superuser=false") == "f|f|plpgsql"


@pytest.mark.parametrize("key, value", [
    ("superuser", True), ("allowCreateDatabase", True), ("extensions", ["file_fdw"])])
def test_a_need_loosens_no_profile(home, server, tmp_path, key, value):
    store(tmp_path, **{key: value})
    done = home.run("with-database", "--", "touch", "ran", cwd=tmp_path,
                    env={"PGSANDBOX_ADMIN_DATABASE_URL": server.url()})
    assert done.returncode != 0 and not (tmp_path / "ran").exists()
    assert f"asks for {key} in .pgsandbox/project.json" in done.stderr


@pytest.mark.parametrize("key, value", [
    ("superuser", "yes"), ("allowCreateDatabase", 1), ("extensions", "citext"),
    ("extraDatabases", ["PATH"]), ("migrationPaths", ["db/../.."]), ("migrationPaths", ["/etc"]),
    ("migrationPaths", [""]), ("commandDirectory", ".."), ("commandDirectory", ["api"]),
    *(("env", env) for env in (
        ["A"], {"A": []}, {"A": "${HOME}"}, {"A": "${PGHOST"}, {"A=B": "c"}, {"LD_PRELOAD": "a"},
        {"PGSANDBOX_ISOLATION": "none"}, {"PGHOSTADDR": "a"}, {"DATABASE_URL": "a"}))])
def test_a_bad_value_is_named(shared_home, tmp_path, key, value):
    store(tmp_path, **{key: value})
    error = shared_home.error("prepare_for_repo", repoPath=str(tmp_path))
    assert error["code"] == "invalid_project_config" and f"{key} must be" in error["message"]


def test_only_stored_commands_run_in_the_command_directory(db, tmp_path):
    store(tmp_path, migrationCommand=["pwd"], seedCommand=["printenv", "PWD"],
          commandDirectory="api")
    here = {"repoPath": str(tmp_path)}
    assert "cannot enter api" in db.error("run_repo_command", **here)["message"]
    (tmp_path / "api").mkdir()
    assert db.ok("run_repo_command", **here)["stdout"] == f"{tmp_path}/api\n"
    assert db.ok("seed_database", **here)["stdout"] == f"{tmp_path}/api\n"
    assert db.ok("run_repo_command", command=["pwd"], **here)["stdout"] == f"{tmp_path}\n"


def test_env_may_refer_to_the_sandbox(db, tmp_path):
    store(tmp_path, env={"MODE": "$HOME", "PG_NAME": "${PGDATABASE}", "DIRECT": "${DATABASE_URL}"})
    (tmp_path / "check").write_text(
        '#!/bin/sh\n[ "$DIRECT" = "$DATABASE_URL" ] && echo "$MODE $PG_NAME"\n')
    (tmp_path / "check").chmod(0o755)
    done = db.ok("run_repo_command", repoPath=str(tmp_path), command=["./check"])
    assert done["stdout"] == f"$HOME {done['databaseName']}\n"
    done = db.ok("run_repo_command", repoPath=str(tmp_path), command=["./check"], env={"MODE": "a"})
    assert done["stdout"].startswith("a ")
