"""An error that another input of the sandbox would cure names that input."""
import json

import pytest

from cases.remedy import (NAMED, SETUP, SUPERUSER, UNNAMED, check_command_hint, check_sql_hints,
                          check_the_advice_works)
from support.harness import Home
from support.profiles import URL

ROLE = "CREATE ROLE anon"


@pytest.fixture(scope="module")
def box(shared_home):
    with shared_home.mcp() as mcp, mcp.sandbox() as made:
        made.sql(SETUP)
        yield made


def test_sql(box):
    check_sql_hints(box)


@pytest.mark.sampled(4)
@pytest.mark.parametrize("sql, named", NAMED + [(sql, None) for sql in UNNAMED])
def test_a_command(box, tmp_path, sql, named):
    check_command_hint(box, tmp_path, sql, named)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("line, status, advised", [
    (r'{"message":"role \"anon\" does not exist"}', 1, True),
    ('ERROR:  role "anon" does not exist', 0, False),
    ('NOTICE:  role "anon" does not exist, skipping', 1, False),
    ('FATAL:  role "root" does not exist', 1, False),
])
def test_only_an_error_of_a_failed_command_counts(box, tmp_path, line, status, advised):
    envelope = box.call("seed_database", repoPath=str(tmp_path),
                        command=["perl", "-e", "print $ARGV[0]; exit $ARGV[1]", line, str(status)])
    assert envelope["result"]["stdout"] == line
    assert [SUPERUSER in warning for warning in envelope["warnings"]] == [True] * advised


def test_a_plan(box):
    assert SUPERUSER in box.error("explain_query", sql="TABLE pg_authid")["hint"]


@pytest.mark.slow
def test_a_migration_check(box, tmp_path):
    with box.tools.sandbox() as start:
        (finding,) = start.call("check_migration", sql=ROLE)["result"]["findings"]
        assert finding["message"].count(SUPERUSER) == 1
        envelope = start.call("check_migration", command=["psql", "-Xc", ROLE],
                              repoPath=str(tmp_path))
        assert sum(SUPERUSER in warning for warning in envelope["warnings"]) == 1


@pytest.mark.slow
def test_with_database(shared_home, tmp_path):
    done = shared_home.run("with-database", "--", "psql", "-Xc", ROLE, cwd=tmp_path)
    assert done.returncode == 1 and done.stderr.count(SUPERUSER) == 1
    done = shared_home.run("with-database", "--result-format", "json", "--", "psql", "-Xc", ROLE,
                           cwd=tmp_path)
    assert sum(SUPERUSER in warning for warning in json.loads(done.stdout)["warnings"]) == 1


def test_the_advice_on_an_allowed_extension_works(box):
    sql = "CREATE EXTENSION IF NOT EXISTS pg_stat_statements"
    assert "with pg_stat_statements in extensions" in box.sql_error(sql)["hint"]
    with box.tools.sandbox(extensions=["pg_stat_statements"]) as other:
        other.sql(sql)


@pytest.mark.slow
def test_a_superuser_is_not_told_to_become_one(box, tmp_path):
    with box.tools.sandbox(superuser=True) as other:
        other.sql(SETUP)
        check_the_advice_works(other)
        # Nor is what the server was denied put down to the command's confinement.
        for sql in ("GRANT SELECT ON t TO app_readonly", f"COPY t TO '{tmp_path.parent}/rows'",
                    "SET ROLE pg_monitor; ALTER TABLE t DISABLE TRIGGER ALL"):
            check_command_hint(other, tmp_path, sql, None)
        assert "(--" not in other.sql_error("SELECT", role="absent")["hint"]
    assert SUPERUSER in box.sql_error("SELECT", role="absent")["hint"]


def test_a_source_gets_no_such_hint(box, home):
    home.env["PGSANDBOX_SOURCE_APP_URL"] = box.url()
    for sql in ("TABLE pg_authid", "SELECT 'anon'::regrole"):
        assert "(--" not in home.error("run_sql", source="app", sql=sql)["hint"]


def test_a_server_that_is_not_managed_promises_nothing(server, tmp_path):
    env = {URL: server.url(), "PGSANDBOX_ALLOWED_EXTENSIONS": "pg_prewarm"}
    with Home(**env) as home, home.mcp() as mcp, mcp.sandbox() as box:
        for sql in (ROLE, "SET wal_level = logical"):
            hint = box.sql_error(sql)["hint"]
            assert "ask its admin" in hint and "Create the sandbox" not in hint
        check_command_hint(box, tmp_path, ROLE, "ask its admin")
        allowed, other = (box.sql_error(f"CREATE EXTENSION {name}")["hint"]
                          for name in ("pg_prewarm", "pg_buffercache"))
        assert "(--extension pg_prewarm)" in allowed and "allowedExtensions" in other
        assert "superuser" not in allowed + other
        assert "once the profile's setting" in box.sql_error("CREATE DATABASE d")["hint"]
