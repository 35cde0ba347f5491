"""Named sandboxes: with-database --name, url, psql, and `name` as a tool's selector."""
import json
import os
import select
import shutil
import subprocess

import pytest

from support.harness import TIMEOUT, Home, on_terminal, query

pytestmark = pytest.mark.halved

NEVER = "9999-01-01T00:00:00.000000Z"


@pytest.fixture(scope="module")
def shared_home(durable_home):
    """A named sandbox must be durable, where any other of with-database is not."""
    return durable_home


def run(home, repo, *command, flags=(), name="dev", **options):
    done = home.run("with-database", "--json", "--name", name, *flags, "--",
                    *(command or ["true"]), cwd=repo, **options)
    return json.loads(done.stdout)


def psql(sql):
    return "psql", "-XAtqc", sql


def worktree(path):
    (path / "src").mkdir(parents=True)
    (path / ".git").mkdir()
    return path


def named(home, under):
    return [row for row in home.ok("list_databases", includeExpired=True)["databases"]
            if row.get("worktree", "").startswith(str(under))]


@pytest.fixture
def repo(shared_home, tmp_path):
    """A worktree. The named sandboxes of it and of its neighbours are deleted afterwards."""
    yield worktree(tmp_path / "one é")
    for row in named(shared_home, tmp_path):
        shared_home.ok("delete_database", databaseId=row["databaseId"])


@pytest.fixture(scope="module")
def dev(shared_home, tmp_path_factory):
    """A worktree and the id of its sandbox "dev", which has one row. Tests leave both alone."""
    repo = worktree(tmp_path_factory.mktemp("dev"))
    made = run(shared_home, repo, *psql("CREATE TABLE t AS SELECT 7 AS n"))["sandbox"]
    yield repo, made["databaseId"]
    shared_home.ok("delete_database", name="dev", repoPath=str(repo))


def test_it_is_kept_durably_for_each_worktree_and_name(shared_home, repo):
    first = run(shared_home, repo, *psql("CREATE TABLE t AS SELECT current_setting('fsync')"))
    assert (first["sandbox"]["created"], first["sandbox"]["expiresAt"]) == (True, NEVER)
    assert run(shared_home, repo, "false")["cleanup"]["retained"]
    (repo.parent / "link").symlink_to(repo)
    again = run(shared_home, repo.parent / "link/src", *psql("TABLE t"))
    assert again["sandbox"] == {**first["sandbox"], "created": False}
    assert (again["command"]["stdout"], again["warnings"]) == ("on\n", [])

    inner = repo / "src/linked"  # as `git worktree add` makes it
    inner.mkdir()
    (inner / ".git").write_text("gitdir: /nowhere\n")
    run(shared_home, inner)
    run(shared_home, repo, name="other")
    assert sorted((row["worktree"], row["name"], row["expiresInSeconds"], "dedicated" in row)
                  for row in named(shared_home, repo)) == [
        (str(repo), "dev", None, False), (str(repo), "other", None, False),
        (str(inner), "dev", None, False)]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("migrator", [{}, {"migrationCommand": ["./migrate"]}],
                         ids=["folder", "command"])
def test_migrated_applies_what_is_new_and_keeps_the_rows(shared_home, repo, migrator):
    for name, text in {
        ".pgsandbox/project.json": json.dumps({
            "migrationPaths": ["db"], "seedCommand": psql("INSERT INTO t VALUES (1)"),
            **migrator}),
        "migrate": "#!/bin/sh\ncat db/*.sql | psql -Xq -v ON_ERROR_STOP=1",
        "db/1.sql": "CREATE TABLE IF NOT EXISTS t (n int);",
    }.items():
        (repo / name).parent.mkdir(exist_ok=True)
        (repo / name).write_text(text)
    (repo / "migrate").chmod(0o755)

    def migrated(sql):
        return run(shared_home, repo, *psql(sql), flags=["--migrated"])

    first = migrated("INSERT INTO t VALUES (2); SHOW fsync")
    assert first["command"]["stdout"] == "on\n"
    (repo / "db/2.sql").write_text("ALTER TABLE t ADD IF NOT EXISTS m no_such_type;")
    failed = migrated("DELETE FROM t")
    assert failed["status"] == "provision-failed" and "no_such_type" in failed["provisionError"]
    (repo / "db/2.sql").write_text("ALTER TABLE t ADD IF NOT EXISTS m int DEFAULT 5;")
    for _ in range(2):
        again = migrated("TABLE t ORDER BY n")
        assert again["sandbox"] == {**first["sandbox"], "created": False}
        assert again["command"]["stdout"] == "1|5\n2|5\n"
    shared_home.ok("delete_template", templateName=first["template"]["id"])


@pytest.mark.slow
def test_a_lease_has_the_rows_that_earlier_runs_left(shared_home, dev):
    script = ("import json, os, subprocess, urllib.request as u\n"
              "url = json.load(u.urlopen(os.environ['PGSANDBOX_LEASE_URL'], b''))['url']\n"
              "subprocess.run(['psql', url, '-XAtqc', 'DELETE FROM t RETURNING n'])\n"
              "subprocess.run(['psql', '-XAtc', 'TABLE t'])")
    assert run(shared_home, dev[0], "python3", "-c", script)["command"]["stdout"] == "7\n7\n"


def test_a_home_under_git_is_not_one_worktree(shared_home, repo):
    (repo / "lib").mkdir()
    for folder in "src", "lib":
        assert run(shared_home, repo / folder, env={"HOME": repo})["sandbox"]["created"]


def test_first_runs_at_once_share_one_sandbox(shared_home, repo):
    runs = [shared_home.start("with-database", "--json", "--name", "dev", "--label", "race=named",
                              "--", "true", cwd=repo) for _ in range(4)]
    reports = [json.loads(each.communicate()[0])["sandbox"] for each in runs]
    (row,) = shared_home.ok("list_databases", labels={"race": "named"})["databases"]
    assert {report["databaseId"] for report in reports} == {row["databaseId"]}
    assert sum(report["created"] for report in reports) == 1


def test_a_killed_run_loses_nothing(shared_home, repo):
    with shared_home.start("with-database", "--name", "dev", "--", "sh", "-c",
                           "psql -qc 'CREATE TABLE t AS SELECT 1'; echo ready; sleep 60",
                           cwd=repo) as process:
        process.stdout.readline()
        process.kill()
    shared_home.ok("cleanup_expired")
    assert run(shared_home, repo, *psql("TABLE t"))["command"]["stdout"] == "1\n"


def test_it_expires_30_days_after_its_worktree_is_gone(shared_home, repo):
    sandbox = run(shared_home, repo)["sandbox"]["databaseId"]

    def let_pass(days):
        shared_home.admin("UPDATE pgsandbox_databases SET expires_at = expires_at - %s * "
                          "interval '1 day' WHERE database_id = %s", (days, sandbox))
        return shared_home.ok("cleanup_expired")["deleted"]

    repo.rename(repo.with_name("away"))
    assert named(shared_home, repo)[0]["expiresInSeconds"] == pytest.approx(30 * 86400, abs=60)
    repo.with_name("away").rename(repo)
    assert sandbox not in let_pass(45)  # it came back, though no call saw that in time
    assert named(shared_home, repo)[0]["expiresAt"] == NEVER
    shutil.rmtree(repo)
    shared_home.ok("cleanup_expired")
    assert sandbox not in let_pass(29)
    assert sandbox in let_pass(1)


def test_another_machines_worktree_is_not_ours(server, tmp_path):
    repo = worktree(tmp_path / "app")
    with Home(PGSANDBOX_ADMIN_DATABASE_URL=server.url()) as home:
        theirs = run(home, repo)["sandbox"]["databaseId"]
        server.sql("UPDATE pgsandbox_databases SET worktree_host = 'elsewhere' "
                   "WHERE database_id = %s", (theirs,))
        ours = run(home, repo)["sandbox"]["databaseId"]
        shutil.rmtree(repo)
        assert {row["databaseId"]: row["expiresAt"] == NEVER
                for row in named(home, repo)} == {theirs: True, ours: False}
        for each in ours, theirs:
            home.ok("delete_database", databaseId=each)


@pytest.mark.parametrize("flags, cause", [
    (["--name", ""], "name must be"), (["--name", "a b"], "name must be"),
    (["--name", "x" * 81], "name must be"),
    (["--name", "dev", "--cleanup", "always"], "with --cleanup"),
    (["--name", "dev", "--ttl-minutes", "5"], "with --ttl-minutes")])
def test_bad_flags_make_nothing(home, tmp_path, flags, cause):
    done = home.run("with-database", *flags, "--", "touch", "ran", cwd=tmp_path)
    assert done.returncode == 1 and cause in done.stderr
    assert not (tmp_path / "ran").exists() and not (home.state / "postgres").exists()


def test_a_path_that_is_not_text_is_refused(shared_home, tmp_path):
    odd = tmp_path / os.fsdecode(b"caf\xe9")
    odd.mkdir()
    assert "UTF-8" in run(shared_home, odd)["provisionError"]


def test_needs_that_came_later_are_named(shared_home, dev):
    report = run(shared_home, dev[0], flags=["--superuser", "--extension", "citext"])
    assert report["sandbox"]["databaseId"] == dev[1]
    assert "without what is now asked for: superuser, citext." in report["warnings"][0]


@pytest.mark.slow
def test_a_superusers_is_durable_too_and_survives_a_stop(tmp_path):
    flags = ["--superuser", "--server-setting", "work_mem=5MB", "--extension", "citext"]
    with Home(PGSANDBOX_DURABLE=None) as home:
        run(home, tmp_path, *psql("CREATE TABLE t AS SELECT current_setting('fsync')"), flags=flags)
        home.run("local", "stop", check=True)
        again = run(home, tmp_path, *psql("TABLE t"), flags=flags)
        assert (again["command"]["stdout"], again["warnings"]) == ("on\n", [])


def test_url_prints_nothing_but_the_url(shared_home, dev, tmp_path):
    repo, sandbox = dev
    done = shared_home.run("url", "dev", cwd=repo / "src", check=True)
    (url,) = done.stdout.splitlines()
    assert query(url, "TABLE t") == [(7,)] and done.stderr == ""
    for args in ["dev", "--repo-path", repo], [sandbox[:8]], [sandbox]:
        assert shared_home.run("url", *args, cwd=tmp_path).stdout == done.stdout
    assert shared_home.envelope("url", "dev", "--json",
                                cwd=repo)["result"]["connectionString"] == url
    missing = shared_home.run("url", "dev", cwd=tmp_path)
    assert (missing.returncode, missing.stdout) == (1, "")
    assert f"no sandbox named dev in {tmp_path}" in missing.stderr


def test_psql_takes_input_and_arguments_and_passes_on_its_status(shared_home, dev):
    done = shared_home.run("psql", "dev", "--", "-XAt", stdin="TABLE t", cwd=dev[0])
    assert (done.returncode, done.stdout, done.stderr) == (0, "7\n", "")
    assert shared_home.run("psql", "dev", "--", "-v", "ON_ERROR_STOP=1", stdin="SELECT 1/0;",
                           cwd=dev[0]).returncode == 3
    missing = shared_home.run("psql", "prod", cwd=dev[0])
    assert missing.returncode == 1 and "with-database --name prod" in missing.stderr
    assert len(named(shared_home, dev[0])) == 1


def test_psql_is_interactive_on_a_terminal(shared_home, dev):
    ours, theirs = os.openpty()
    with shared_home.start("psql", "dev", "--", "-Ppager=off", cwd=dev[0], stdin=theirs,
                           stdout=theirs, stderr=subprocess.STDOUT) as process:
        os.close(theirs)
        for awaited, typed in (b"=> ", b"SELECT n * 111 FROM t;\r"), (b"777", b"\\q\r"):
            shown = b""
            while awaited not in shown:
                assert select.select([ours], [], [], TIMEOUT)[0] or process.kill(), shown
                shown += os.read(ours, 4096)
            os.write(ours, typed)
        assert process.wait() == 0
    os.close(ours)


def test_tools_take_the_name(client, shared_home, dev):
    by_name = {"name": "dev", "repoPath": str(dev[0] / "src")}
    assert client.ok("run_sql", sql="TABLE t", **by_name)["rows"] == [{"n": 7}]
    assert client.ok("run_repo_command", command=psql("TABLE t"), **by_name)["stdout"] == "7\n"
    fork = client.ok("fork_database", **by_name)
    assert fork["sourceDatabaseId"] == dev[1] and fork["expiresAt"] != NEVER
    client.ok("delete_database", databaseId=fork["databaseId"])
    assert "has no TTL" in client.error("extend_ttl", ttlMinutes=1, **by_name)["message"]
    for other in "databaseId", "databaseName", "source":
        assert client.error("list_tables", **by_name, **{other: "x"})["message"] == (
            f"name cannot be given with {other}")


def test_only_a_shell_supplies_the_directory(shared_home, dev):
    assert shared_home.envelope("list-tables", "--name", "dev",
                                cwd=dev[0])["result"]["databaseId"] == dev[1]
    with shared_home.mcp(cwd=dev[0]) as mcp:
        assert mcp.error("delete_database", name="dev")["message"] == "name needs repoPath"
    assert " dev " in on_terminal(shared_home, "list-databases")[1]


@pytest.mark.slow
def test_a_reset_keeps_the_name_and_a_delete_frees_it(shared_home, repo):
    by_name = {"name": "dev", "repoPath": str(repo)}
    first = run(shared_home, repo, *psql("CREATE TABLE t ()"))["sandbox"]
    shared_home.ok("reset_database", **by_name)
    again = run(shared_home, repo, *psql("SELECT to_regclass('t') IS NULL"))
    assert (again["sandbox"], again["command"]["stdout"]) == ({**first, "created": False}, "t\n")
    shared_home.ok("delete_database", **by_name)
    assert run(shared_home, repo)["sandbox"]["created"]


def test_over_http_a_name_needs_the_repo_root(shared_home, dev, tmp_path):
    by_name = {"name": "dev", "repoPath": str(dev[0])}
    for code, flags in {"not_allowed_over_http": [],
                        "repo_outside_root": ["--repo-root", tmp_path]}.items():
        with shared_home.serve(*flags) as web:
            assert web.error("list_tables", **by_name)["code"] == code
    with shared_home.serve("--repo-root", dev[0]) as web:
        assert web.ok("list_tables", **by_name)["databaseId"] == dev[1]
