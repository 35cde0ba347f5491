"""`capture` reports the queries that a command sent, and the rows that it or a script changed."""
import json

import pytest

from support.harness import Server, query, wait_until

SHOP = """
CREATE TABLE users (id int PRIMARY KEY, name text, note text);
INSERT INTO users SELECT i, 'user ' || i, 'kept' FROM generate_series(1, 12) i;
CREATE TABLE untouched AS SELECT 1 AS one
"""
LOOKUP = "SELECT name FROM users WHERE id = $1"
WORK = [f"SELECT name FROM users WHERE id = {i}" for i in range(1, 8)] + [
    "UPDATE users SET name = 'Ann' WHERE id = 1", "DELETE FROM users WHERE id > 8",
    "INSERT INTO users VALUES (20, 'Bo', NULL)"]


def psql(*statements):
    return ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", *(f"-c{sql}" for sql in statements)]


def counts(result):
    return {entry["table"]: (entry["inserted"], entry["updated"], entry["deleted"])
            for entry in result["rowChanges"]}


def calls(result):
    return {entry["sql"]: entry["calls"] for entry in result["queries"]}


def captured(box, path, *statements, capture=("queries", "rows")):
    return box.call("run_repo_command", repoPath=str(path), command=psql(*statements),
                    capture=list(capture))


@pytest.mark.sampled(1)
@pytest.mark.parametrize("inputs", [
    {}, {"superuser": True}, pytest.param({"dedicated": True}, marks=pytest.mark.slow)], ids=str)
def test_a_commands_own_queries_and_rows(mcp, tmp_path, inputs):
    with mcp.sandbox(**inputs) as box:
        box.sql(SHOP)
        box.sql("SELECT name FROM users WHERE id = 3")  # before the run, so it does not count
        digest = box.ok("schema_digest")["checksum"]
        envelope = captured(box, tmp_path, *WORK)
        assert envelope["ok"] and envelope["warnings"] == []
        result = envelope["result"]
        first = result["queries"][0]
        assert (first["sql"], first["calls"], first["rows"]) == (LOOKUP, 7, 7)
        assert first["totalMs"] > 0
        assert (result["queryCount"], result["queryCalls"], len(result["queries"])) == (4, 10, 4)
        assert result["queriesComplete"] is True
        assert counts(result) == {"public.users": (1, 1, 4)}
        assert result["rowChanges"][0]["samples"] == [
            {"change": "inserted", "before": None,
             "after": {"id": "20", "name": "Bo", "note": None}},
            {"change": "updated", "before": {"id": "1", "name": "user 1"},
             "after": {"id": "1", "name": "Ann"}},
            *({"change": "deleted", "before": {"id": str(i), "name": f"user {i}", "note": "kept"},
               "after": None} for i in (9, 10, 11))]
        assert box.ok("schema_digest")["checksum"] == digest
        assert box.value("SHOW enable_seqscan") == "on"
        again = captured(box, tmp_path, WORK[0], WORK[1])["result"]
        assert calls(again) == {LOOKUP: 2} and again["rowChanges"] == []


def test_only_what_was_asked_for_is_reported_even_after_a_failure(db, tmp_path):
    db.sql(SHOP)
    failed = captured(db, tmp_path, "DELETE FROM users", "SELECT 1/0", capture=["rows"])
    assert failed["errors"][0]["code"] == "repo_command_failed"
    assert counts(failed["result"]) == {"public.users": (0, 0, 12)}
    assert "queries" not in failed["result"]
    assert "rowChanges" not in captured(db, tmp_path, "SELECT", capture=["queries"])["result"]


def test_a_sample_does_not_show_the_sandboxs_password(db, tmp_path):
    (tmp_path / "store.sql").write_text(
        "\\set secret `printenv PGPASSWORD`\n"
        "CREATE TABLE t AS SELECT 'a' || :'secret' || 'z' AS whole, '' AS empty,"
        " repeat('x', 170) || :'secret' AS cut")
    result = db.ok("run_repo_command", repoPath=str(tmp_path), capture=["rows"],
                   command=["psql", "-Xqf", "store.sql"])
    assert result["rowChanges"][0]["samples"][0]["after"] == {
        "whole": "a[REDACTED]z", "empty": "", "cut": "x" * 170 + "[REDACTED]..."}


def test_another_sandboxs_queries_and_passwords_stay_out(mcp, db, tmp_path):
    (tmp_path / "run.py").write_text(
        "import os, subprocess, time\n"
        "open('started', 'w').close()\n"
        "while not os.path.exists('go'): time.sleep(0.01)\n"
        "subprocess.run(['psql', '-Xc', \"ALTER ROLE current_user PASSWORD '%s'\"\n"
        "                % os.environ['PGPASSWORD']], check=True)\n")
    with mcp.sandbox() as other:
        url = other.url()
        request = mcp.begin("run_repo_command", databaseId=db.id, repoPath=str(tmp_path),
                            command=["/usr/bin/python3", "run.py"], capture=["queries"])
        wait_until((tmp_path / "started").exists, "the command")
        query(url, "SELECT 1 AS from_the_other_sandbox")
        (tmp_path / "go").touch()
        result = mcp.finish(request)["result"]
    assert calls(result) == {"ALTER ROLE current_user PASSWORD '****'": 1}


LONG = "repeat('x', 300)"
CASES = {
    "rolled back, or the same again": (
        "", "BEGIN; DELETE FROM users; ROLLBACK; UPDATE users SET name = name; VACUUM FULL users",
        {}),
    "truncate": ("", "TRUNCATE users", {"public.users": (0, 0, 12)}),
    "new key": ("", "UPDATE users SET id = 99 WHERE id = 1", {"public.users": (1, 0, 1)}),
    "null and empty": ("UPDATE users SET note = NULL", "UPDATE users SET note = '' WHERE id < 3",
                       {"public.users": (0, 2, 0)}),
    "no key": ("CREATE TABLE t AS VALUES (1), (1), (1), (2), (NULL)",
               "DELETE FROM t WHERE ctid = '(0,1)'; UPDATE t SET column1 = 3 WHERE column1 = 2",
               {"public.t": (1, 0, 2)}),
    "key dropped": ("", "ALTER TABLE users DROP CONSTRAINT users_pkey; "
                    "INSERT INTO users VALUES (1, 'a', 'b')", {"public.users": (1, 0, 0)}),
    "no columns": ("CREATE TABLE t ()", "INSERT INTO t DEFAULT VALUES", {"public.t": (1, 0, 0)}),
    "made and dropped": ("", "CREATE TABLE t AS TABLE users; DROP TABLE users; CREATE TABLE e ()",
                         {"public.t": (12, 0, 0), "public.users": (0, 0, 12)}),
    "made again": ("", "DROP TABLE users; CREATE TABLE users (name text, id int PRIMARY KEY); "
                   "INSERT INTO users VALUES ('user 1', 1), ('new', 2)",
                   {"public.users": (0, 1, 10)}),
    "renamed over another": ("", "DROP TABLE untouched; ALTER TABLE users RENAME TO untouched",
                             {"public.untouched": (0, 0, 1)}),
    "columns changed": ("", "ALTER TABLE users DROP note, ADD age int DEFAULT 1; "
                        "ALTER TABLE users RENAME name TO title; "
                        "UPDATE users SET title = '' WHERE id = 2", {"public.users": (0, 1, 0)}),
    "partitions": ("CREATE TABLE p (k int PRIMARY KEY) PARTITION BY LIST (k); "
                   "CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); "
                   "CREATE TABLE p2 PARTITION OF p DEFAULT; INSERT INTO p VALUES (1)",
                   "UPDATE p SET k = 2", {"public.p1": (0, 0, 1), "public.p2": (1, 0, 0)}),
    "cascade": ("CREATE TABLE c (u int REFERENCES users ON DELETE CASCADE); "
                "INSERT INTO c VALUES (1), (1)", "DELETE FROM users WHERE id = 1",
                {"public.c": (0, 0, 2), "public.users": (0, 0, 1)}),
    "forced row security": (
        "ALTER TABLE users ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        "TRUNCATE users", {"public.users": (0, 0, 12)}),
    "odd names and types": (
        'CREATE TABLE "A %s\'" ("k""" int PRIMARY KEY, j json, s text COLLATE "POSIX", c char(3) '
        'COLLATE "C"); INSERT INTO "A %s\'" VALUES (1, \'{}\', \'a\', \'b\')',
        'UPDATE "A %s\'" SET j = \'[]\'', {"public.A %s'": (0, 1, 0)}),
    "settings changed": ("CREATE TABLE t AS SELECT now(), 0.1::float8 AS f",
                         "ALTER ROLE current_user SET TimeZone = 'Asia/Tokyo'", {}),
}


@pytest.mark.sampled(3)
@pytest.mark.parametrize("case", CASES)
def test_counts_are_exact(db, case):
    setup, script, expected = CASES[case]
    db.sql(f"{SHOP}; {setup}")
    assert counts(db.sql(script, capture=["rows"])) == expected


def test_a_long_value_is_cut_but_compared_whole(db):
    db.sql(f"{SHOP}; UPDATE users SET note = {LONG}, name = {LONG}")
    result = db.sql("UPDATE users SET note = note || 'y' WHERE id = 1 RETURNING id",
                    capture=["rows"])
    shown = {"id": "1", "note": "x" * 200 + "..."}
    assert result["rows"] == [{"id": 1}]
    assert result["rowChanges"][0]["samples"] == [
        {"change": "updated", "before": shown, "after": shown}]


def test_a_failed_script_says_what_it_had_committed(db):
    db.sql(SHOP)
    error = db.sql_error("DELETE FROM users WHERE id = 1; SELECT 1/0", capture=["rows"])
    assert error["sqlstate"] == "22012" and counts(error) == {"public.users": (0, 0, 1)}


def test_what_cannot_be_captured_is_refused_or_null(db):
    db.sql(SHOP)
    assert "may hold only: rows" in db.sql_error("SELECT", capture=["queries"])["message"]
    hidden = db.call("run_sql", sql="REVOKE SELECT ON users FROM current_user", capture=["rows"])
    assert hidden["ok"] and hidden["result"]["rowChanges"] is None
    assert "public.users could not be compared" in hidden["warnings"][0]
    assert "rows cannot be captured" in db.sql_error("DROP TABLE users",
                                                     capture=["rows"])["message"]
    db.sql("GRANT SELECT ON users TO current_user")
    ended = db.call("run_sql", capture=["rows"], sql="""
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE usename = current_user AND pid <> pg_backend_pid()""")
    assert ended["ok"] and ended["result"]["rowChanges"] is None and ended["warnings"]


@pytest.mark.slow
def test_with_database_shows_tables_on_stderr_or_adds_to_its_report(shared_home, tmp_path):
    command = ("--", *psql(*SHOP.split(";"), *WORK))
    done = shared_home.run("with-database", "--capture", *command, cwd=tmp_path, check=True)
    lines = [line.split() for line in done.stderr.splitlines()]
    first = lines[lines.index(["CALLS", "ROWS", "TOTAL", "MS", "SQL"]) + 1]
    assert first[:2] == ["7", "7"] and " ".join(first[3:]) == LOOKUP
    assert ["public.users", "9", "0", "0"] in lines and "CALLS" not in done.stdout
    assert '+ public.users {"id":"1","name":"Ann","note":"kept"}' in done.stderr
    report = json.loads(shared_home.run("with-database", "--capture", "rows", "--json", *command,
                                        cwd=tmp_path, check=True).stdout)
    assert counts(report) == {"public.untouched": (1, 0, 0), "public.users": (9, 0, 0)}
    assert "queries" not in report and report["status"] == "succeeded"


@pytest.mark.slow
def test_a_server_without_the_library_refuses_before_the_command_runs(home, server, tmp_path):
    env = {"PGSANDBOX_ADMIN_DATABASE_URL": server.url()}
    done = home.run("with-database", "--capture=queries,rows", "--", "touch", "ran", cwd=tmp_path,
                    env=env)
    assert done.returncode == 1 and not (tmp_path / "ran").exists()
    assert "the server has not loaded pg_stat_statements" in done.stderr
    done = home.run("with-database", "--capture", "rows", "--", "true", cwd=tmp_path, env=env)
    assert done.returncode == 0 and "tables with changed rows: 0" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("settings, reason", [
    ({"pg_stat_statements.track": "none"}, "track is none"),
    ({"shared_preload_libraries": "auto_explain"}, "has not loaded")])
def test_a_cluster_that_counts_nothing_refuses(mcp, tmp_path, settings, reason):
    with mcp.sandbox(serverSettings=settings) as box:
        error = captured(box, tmp_path, "CREATE TABLE ran ()")["errors"][0]
        assert error["code"] == "extension_setup_required" and reason in error["message"]
        assert box.value("SELECT to_regclass('ran')") is None


@pytest.mark.slow
def test_evicted_statements_are_admitted(mcp, tmp_path):
    with mcp.sandbox(serverSettings={"pg_stat_statements.max": 100}) as box:
        (tmp_path / "many.sql").write_text("".join(f"SELECT {'1, ' * i}1;" for i in range(150)))
        envelope = captured(box, tmp_path, r"\i many.sql")
        assert envelope["result"]["queriesComplete"] is False
        assert len(envelope["result"]["queries"]) == 50 < envelope["result"]["queryCount"]
        assert "pg_stat_statements.max" in envelope["warnings"][0]


@pytest.mark.slow
def test_a_plain_admin_needs_the_extension_and_the_right_to_read_it(home, tmp_path):
    def run(url):
        return home.run("with-database", "--capture", "queries", "--json", "--",
                        *psql("SELECT 5"), cwd=tmp_path, env={"PGSANDBOX_ADMIN_DATABASE_URL": url})

    with Server(["shared_preload_libraries=pg_stat_statements"]) as server:
        server.sql("CREATE ROLE plain LOGIN CREATEDB CREATEROLE PASSWORD 'plain-secret'")
        server.sql("CREATE DATABASE meta OWNER plain")
        url = server.url("plain", "plain-secret", "meta")
        assert "not a member of pg_read_all_stats" in run(url).stderr
        server.sql("GRANT pg_read_all_stats TO plain")
        assert "queries cannot be captured: permission denied" in run(url).stderr
        server.sql("CREATE EXTENSION pg_stat_statements", dbname="meta")
        assert calls(json.loads(run(url).stdout)) == {"SELECT $1": 1}
        assert calls(json.loads(run(server.url()).stdout)) == {"SELECT $1": 1}
        assert server.sql("SELECT extname FROM pg_extension") == [("plpgsql",)]


@pytest.mark.slow
@pytest.mark.parametrize("inputs", [{}, {"superuser": True}], ids=str)
def test_work_in_a_lease_is_not_captured(mcp, tmp_path, inputs):
    (tmp_path / "run.py").write_text(
        "import json, os, subprocess, urllib.request as web\n"
        "lease = json.load(web.urlopen(os.environ['PGSANDBOX_LEASE_URL'], b''))\n"
        "subprocess.run(['psql', '-Xc', 'DELETE FROM users', lease['url']], check=True)\n"
        "subprocess.run(['psql', '-Xc', 'DELETE FROM untouched'], check=True)\n")
    with mcp.sandbox(**inputs) as box:
        box.sql(SHOP)
        result = box.ok("run_repo_command", repoPath=str(tmp_path), capture=["queries", "rows"],
                        command=["/usr/bin/python3", "run.py"], leases=True)
        assert result["stdout"] == "DELETE 12\nDELETE 1\n"
        assert calls(result) == {"DELETE FROM untouched": 1}
        assert counts(result) == {"public.untouched": (0, 0, 1)}


@pytest.mark.slow
def test_the_migrations_before_a_command_are_not_captured(mcp, tmp_path):
    (tmp_path / ".pgsandbox").mkdir()
    (tmp_path / "shop.sql").write_text(SHOP)
    (tmp_path / ".pgsandbox/project.json").write_text(json.dumps(
        {"migrationCommand": psql(r"\i shop.sql"), "migrationPaths": ["shop.sql"]}))
    result = mcp.ok("run_repo_command", repoPath=str(tmp_path), migrated=True,
                    command=psql("DELETE FROM users"), capture=["queries", "rows"])
    assert result["deleted"] and calls(result) == {"DELETE FROM users": 1}
    assert counts(result) == {"public.users": (0, 0, 12)}
    mcp.ok("delete_template", templateName=result["templateName"])
