"""What dumpPath may name, and that a dump reaches nothing but its sandbox."""
import json
import os
import socket

import pytest

from cases.dump import dump, load, refusal, saved
from support.harness import Sandbox
from support.marker import MARKER

SCRIPT = "CREATE TABLE t AS SELECT 7 AS n"


@pytest.fixture
def repo(tmp_path):
    """A repository with a dump, beside a folder with another."""
    for folder in ("repo/.git", "repo/app", "outside"):
        (tmp_path / folder).mkdir(parents=True)
    saved(tmp_path / "repo", SCRIPT)
    saved(tmp_path / "outside", SCRIPT)
    (tmp_path / "repo/in").symlink_to("dump")
    (tmp_path / "repo/out").symlink_to("../outside")
    return tmp_path / "repo"


def loads(tools, repo, path):
    with Sandbox(tools, tools.ok("clone_database", repoPath=str(repo), dumpPath=str(path))) as db:
        return db.value("TABLE t") == 7


def code(tools, repo, path):
    error = tools.error("clone_database", repoPath=str(repo), dumpPath=str(path))
    assert MARKER not in json.dumps(error)
    return error["code"]


def test_only_the_repository_is_read(mcp, repo):
    assert loads(mcp, repo, "in") and loads(mcp, repo / "app", "../dump")
    for path in ("../outside/dump", "out/dump", "out/missing", repo.parent / "outside/dump", ".."):
        assert code(mcp, repo, path) == "dump_not_allowed"
    os.mkfifo(repo / "fifo")
    for path in ("missing", "fifo", "app"):
        assert code(mcp, repo, path) == "invalid_dump"


def test_a_home_is_no_repository(mcp, shared_home):
    assert code(mcp, shared_home.path, saved(shared_home.path, SCRIPT)) == "dump_not_allowed"


def test_allow_read_adds_a_path_but_never_the_state(shared_home, repo):
    flags = ("mcp", "--allow-read", repo.parent / "outside", "--allow-read", shared_home.path)
    with shared_home.mcp(args=flags) as mcp:
        assert loads(mcp, repo, "out/dump")
        for path in (shared_home.state / "local-postgres.json", shared_home.path):
            assert code(mcp, repo, path) == "dump_not_allowed"


def test_secrets_in_the_repository_stay_hidden(shared_home, repo):
    saved(repo, f"PGSANDBOX_ADMIN_DATABASE_URL=postgres://a:{MARKER}@db/a", ".env")
    for name in ("passwords", "hidden", "app/key"):
        saved(repo, MARKER, name)
    env = {"PGPASSFILE": repo / "passwords", "PGSANDBOX_EXEC_HIDE_PATHS": "hidden",
           "PGSANDBOX_SOURCE_A_URL": f"postgres://a@localhost/a?sslkey={repo}/app/key"}
    with shared_home.mcp(env=env) as mcp:
        for path in (".env", "passwords", "hidden", "app/key", "app", "."):
            assert code(mcp, repo, path) == "dump_not_allowed"
        assert loads(mcp, repo, "dump")


def test_over_http_only_the_repo_root_is_read(shared_home, repo):
    with shared_home.serve("--repo-root", repo, "--allow-read", repo.parent / "outside") as web:
        assert loads(web, ".", "dump")
        assert code(web, ".", "out/dump") == "dump_not_allowed"
        assert code(web, repo.parent / "outside", "dump") == "repo_outside_root"
    with shared_home.serve() as web:
        assert code(web, repo, "dump") == "not_allowed_over_http"


@pytest.mark.parametrize("line", [
    r"\! touch {repo}/made", r"\i {repo}/dump", r"\ir dump", r"\o {repo}/made",
    r"\copy t FROM PROGRAM 'touch {repo}/made'", r"\set x `touch {repo}/made`",
    r"\echo `touch {repo}/made`", r"\echo a \! touch {repo}/made", r"\getenv x HOME",
    r"SELECT 1 \g {repo}/made", "SELECT 1\n\\c a\n;", r"\lo_import {repo}/dump",
    r"\connect a b 127.0.0.1 {port}", r'\connect "dbname=a host=127.0.0.1 port={port}"',
    r"\connect postgresql://127.0.0.1:{port}/a", r"\connect - b", r"\c `touch {repo}/made`"])
def test_no_command_of_psqls_is_run(mcp, repo, line):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        line = line.format(repo=repo, port=listener.getsockname()[1])
        error = refusal(mcp, saved(repo, f"{SCRIPT};\n{line}\n", "hostile"))
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert error["code"] == "psql_command_unsupported" and error["message"].startswith("line ")
    assert not (repo / "made").exists()


def test_connect_leads_to_the_new_sandbox_whatever_it_names(mcp, db, repo):
    name = db.created["databaseName"]
    script = f"\\connect {name}\nGRANT ALL ON DATABASE {name} TO PUBLIC; {SCRIPT}"
    with load(mcp, saved(repo, script)) as made:
        assert made.value("TABLE t") == 7
        assert not made.value(
            "SELECT has_database_privilege('public', current_database(), 'CONNECT')")
    assert db.value("SELECT to_regclass('t')") is None


@pytest.mark.parametrize("by", ["link", "name"])
def test_a_directory_archive_reads_nothing_outside(mcp, new_source, repo, by):
    archive = repo / "archive"
    dump(new_source("CREATE TABLE t AS SELECT 'own' AS c"), "-Fd", "-Z0", "--file", archive)
    rows = next(path for path in archive.iterdir() if path.name != "toc.dat")
    beside = "../" + "x" * (len(rows.name) - 3)
    saved(archive, f"{MARKER}\n\\.\n\n\n", beside)
    rows.unlink()
    if by == "link":
        rows.symlink_to(beside)
    else:
        toc = (archive / "toc.dat").read_bytes()
        saved(archive, toc.replace(rows.name.encode(), beside.encode()), "toc.dat")
    # A recent pg_restore refuses by itself, and Landlock stops an older one.
    error = refusal(mcp, archive)
    assert error["code"] == "invalid_dump" and "pg_restore failed" in error["message"]
