"""What `serve` keeps from its callers: commands, repositories, installs, URLs and the token."""
import json
import os

import pytest

from support.harness import Home

TOKEN = "given-token-0123456789abcdef"
OTHER_TOKEN = "other-token-0123456789abcdef"
TOUCH = ["touch", "ran"]


@pytest.fixture(scope="module")
def tree():
    """root/app, and what a careless check would take to be beneath root."""
    with Home() as scratch:
        top = scratch.path.resolve()
        for name in ("root/app", "root/linked", "root-2", "elsewhere"):
            (top / name).mkdir(parents=True)
        (top / "root/out").symlink_to(top / "elsewhere")
        (top / "root/dangling").symlink_to(top / "missing")
        (top / "in").symlink_to(top / "root/app")
        yield top


@pytest.fixture(scope="module")
def rooted(shared_home, tree):
    with shared_home.serve("--repo-root", tree / "root") as web, web.sandbox() as db:
        yield db


@pytest.fixture(scope="module")
def bare(shared_home):
    with shared_home.serve() as web:
        yield web


@pytest.mark.parametrize("path", ["{}/root/app", "{}/root/linked/../app/", "{}/in", "app"])
def test_a_command_runs_beneath_the_root(rooted, tree, path):
    result = rooted.ok("run_repo_command", repoPath=path.format(tree), command=["pwd"])
    assert result["stdout"] == f"{tree}/root/app\n"


def test_a_dot_is_the_root_and_not_the_servers_directory(rooted, tree):
    assert rooted.ok("run_repo_command", repoPath=".", command=["pwd"])["stdout"] == \
        f"{tree}/root\n"


@pytest.mark.parametrize("path", [
    "{}", "{}/elsewhere", "{}/root-2", "{}/root/../elsewhere", "{}/root/out", "{}/root/out/..",
    "{}/missing", "{}/root/dangling", "..", "out", "~", "/", "/proc/self/cwd"])
def test_no_path_leads_out_of_the_root(rooted, tree, path):
    error = rooted.error("run_repo_command", repoPath=path.format(tree), command=TOUCH)
    assert error["code"] == "repo_outside_root" and "--repo-root" in error["hint"]
    assert list(tree.rglob("ran")) == []


def test_a_missing_repository_beneath_the_root_is_called_that(rooted):
    error = rooted.error("run_repo_command", repoPath="missing", command=TOUCH)
    assert error["code"] == "repo_not_found"


@pytest.mark.parametrize("tool, arguments", [
    ("seed_database", {"command": TOUCH}), ("validate_schema_change", {"command": TOUCH}),
    ("check_migration", {"command": TOUCH}), ("prepare_for_repo", {})])
def test_every_tool_with_a_repository_is_held_to_the_root(rooted, tree, tool, arguments):
    caller = rooted.tools if tool == "prepare_for_repo" else rooted
    error = caller.error(tool, repoPath=f"{tree}/elsewhere", **arguments)
    assert error["code"] == "repo_outside_root"
    assert os.listdir(tree / "elsewhere") == []


def test_a_compose_file_is_read_only_beneath_the_root(rooted, shared_home, tree):
    def version(tools, target):
        (tree / target).write_text("services:\n  db:\n    image: postgres:14\n")
        link = tree / "root/linked/compose.yaml"
        link.unlink(missing_ok=True)
        link.symlink_to(tree / target)
        return tools.ok("prepare_for_repo", repoPath=str(link.parent))["postgresVersion"]

    assert version(rooted.tools, "root/shared.yaml") == "14"
    assert version(rooted.tools, "private.yaml") is None
    assert version(shared_home, "private.yaml") == "14"


def test_without_a_root_sql_is_checked_but_no_command(bare, tree):
    """check_migration is offered either way, so its command gets as far as the supervisor."""
    with bare.sandbox() as db:
        error = db.error("check_migration", repoPath=f"{tree}/root/app", command=TOUCH)
        assert error["code"] == "not_allowed_over_http" and "--repo-root" in error["hint"]
        assert list(tree.rglob("ran")) == []
        assert db.call("check_migration", sql="CREATE TABLE t (id int)")["ok"]


def test_doctor_leaves_the_users_client_files_alone(bare, shared_home):
    def areas(tools):
        return {check["area"]: check for check in tools.ok("doctor")["checks"]}

    assert "client" not in areas(bare)
    assert areas(bare)["isolation"]["message"].startswith("no command runs")
    with shared_home.mcp() as local:
        assert "client" in areas(local)


def test_asking_for_a_missing_major_installs_nothing(rooted, shared_home):
    error = rooted.tools.error("create_database", postgresVersion="98")
    assert error["code"] == "local_postgres_unavailable"
    assert not (shared_home.state / "postgres-install.log").exists()


def test_a_clone_takes_only_a_named_source(shared_home, db):
    db.sql("CREATE TABLE t AS SELECT 7 AS n")
    with shared_home.serve(PGSANDBOX_SOURCE_STAGING_URL=db.url()) as web:
        error = web.error("clone_database", sourceDatabaseUrl=db.url())
        assert error["code"] == "not_allowed_over_http" and "source" in error["hint"]
        copy = web.ok("clone_database", source="staging")["databaseId"]
        assert web.ok("run_sql", databaseId=copy, sql="TABLE t")["rows"] == [{"n": 7}]
        web.ok("delete_database", databaseId=copy)


def test_a_command_gets_no_token_from_the_environment(shared_home, tree):
    env = {"PGSANDBOX_AUTH_TOKEN": TOKEN, "MCP_AUTH_TOKEN": OTHER_TOKEN, "MCP_CONTROL": "passed",
           "PGSANDBOX_EXEC_PASS_ENV": "PGSANDBOX_*,MCP_*"}
    with shared_home.serve("--repo-root", tree / "root", **env) as web, web.sandbox() as db:
        seen = db.ok("run_repo_command", repoPath="app", command=["printenv"])["stdout"]
    wrapped = shared_home.run("with-database", "--", "printenv", env=env,
                              cwd=tree / "root/app").stdout
    for output in (seen, wrapped):
        assert "MCP_CONTROL=passed" in output
        assert TOKEN not in output and OTHER_TOKEN not in output


def test_a_command_cannot_read_the_generated_token(rooted, shared_home, tree):
    file = shared_home.state / "auth-token"
    assert rooted.tools.token in file.read_text()
    (tree / "root/app/control").write_text("readable")
    envelope = rooted.call("run_repo_command", repoPath="app",
                           command=["cat", "control", str(file)])
    assert envelope["result"]["stdout"] == "readable" and envelope["result"]["exitCode"] == 1
    assert rooted.tools.token not in json.dumps(envelope)


def test_a_superuser_is_given_only_where_commands_may_run(bare, rooted):
    for inputs in ({"superuser": True}, {"serverSettings": {"jit": "off"}}):
        assert bare.error("create_database", **inputs)["code"] == "not_allowed_over_http"
    with rooted.tools.sandbox(superuser=True) as box:
        assert box.value("SHOW is_superuser") == "on"
