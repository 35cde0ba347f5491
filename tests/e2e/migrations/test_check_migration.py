"""check_migration: its inputs, its results, and what it leaves alone."""
import json
import os
import re
import signal
import textwrap

import pytest

from cases.shop import ADD, INDEX, LOCK_2S, ROUTES, SCHEMA, SEED, UNDO_ADD, check, codes
from cases.template import attached, open_site
from support.harness import MAJOR, ROOT, TIMEOUT, check_stderr, query, wait_until
from support.migration_checker import check_never_connecting, read_cache

REWRITE = "ALTER TABLE orders ALTER total TYPE bigint"
STALL = ADD + "; SELECT pg_sleep(600)"
SLEEPING = "pg_stat_activity WHERE wait_event = 'PgSleep' AND datname <> 'pgsandbox'"
BY_VERDICT = {"pass": LOCK_2S + ADD, "warn": ADD, "fail": LOCK_2S + REWRITE}


@pytest.fixture(params=["mcp", "cli"])
def tools(request, site):
    return site.mcp if request.param == "mcp" else site.home


def from_shop(site, *flags, **options):
    return site.home.run("check-migration", "--template-name", "shop", *flags, **options)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("start", ["databaseId", "databaseName", "templateName"])
def test_every_starting_point_is_left_as_it_was(site, shop, tools, start):
    value = {"databaseId": shop.id, "databaseName": shop.name, "templateName": "shop"}[start]
    contents, before = site.contents(shop), site.inventory()
    result = tools.ok("check_migration", **{start: value}, failOn="never",
                      sql="DELETE FROM orders WHERE id > 150; DROP TABLE history")
    assert {(each["table"], each["count"]) for each in result["findings"]
            if each["code"] == "data_loss"} == {("public.orders", 50), ("public.history", 2)}
    assert result["schemaDiff"]["fromFingerprint"] == contents["checksum"]
    assert str(result["postgresVersion"]).split(".")[0] == str(MAJOR)
    assert (site.contents(shop), site.inventory()) == (contents, before)
    if start == "templateName":
        with site.copy("shop") as copy:
            assert site.contents(copy) == contents


@pytest.mark.slow
def test_a_sandbox_in_use_keeps_its_session(site, shop):
    contents, before = site.contents(shop), site.inventory()
    with attached(shop) as client:
        client.execute("INSERT INTO history VALUES (3)")
        result = check(shop, sql=LOCK_2S + "TRUNCATE history")
        client.execute("SELECT count(*) FROM history")
        assert client.fetchall() == [(3,)]
    assert [(each["code"], each["count"]) for each in result["findings"]] == [("data_loss", 2)]
    assert result["schemaDiff"]["fromFingerprint"] == contents["checksum"]
    assert (site.contents(shop), site.inventory()) == (contents, before)


@pytest.mark.sampled(8)
@pytest.mark.parametrize("arguments, named", [
    ({"templateName": None}, "templateName"),
    ({"databaseName": "other"}, "templateName"),
    ({"templateName": "../shop"}, "../shop"),
    ({"sql": None}, "sql"),
    ({"sql": " \n"}, "sql"),
    ({"sql": [ADD]}, "sql"),
    ({"command": ["true"], "repoPath": "."}, "command"),
    ({"sql": None, "command": ["true"]}, "repoPath"),
    ({"sql": None, "command": [], "repoPath": "."}, "command"),
    ({"sql": None, "command": ["sh", "-c", "true"], "repoPath": "."}, "shell"),
    ({"sql": None, "repoPath": "."}, "command"),
    ({"downSql": UNDO_ADD, "downCommand": ["true"], "repoPath": "."}, "downCommand"),
    ({"downCommand": ["true"]}, "repoPath"),
    ({"downCommand": ["sh", "-c", "true"], "repoPath": "."}, "shell"),
    ({"failOn": "always"}, "failOn"),
    ({"format": "html"}, "format"),
    ({"ignore": ["table_rewrit"]}, "table_rewrit"),
    ({"ignore": ["empty_tables"]}, "mean empty_table?"),
    ({"ignore": ["no_change,data_loss"]}, "each code by itself"),
    ({"sql": "", "repoPath": "."}, "sql is empty"),
    ({"sql": None, "command": ["true"], "downCommand": "make rollback"}, "JSON"),
    ({"timeZone": "Mars/Olympus"}, "Mars/Olympus"),
    ({"timeoutSeconds": -1}, "timeoutSeconds"),
    ({"upSql": ADD}, "upSql"),
], ids=str)
def test_bad_inputs(site, shop, tmp_path, arguments, named):
    before = site.inventory()
    arguments = {key: str(tmp_path) if key == "repoPath" else value for key, value
                 in {"templateName": "shop", "sql": ADD, **arguments}.items() if value is not None}
    error = site.mcp.error("check_migration", **arguments)
    assert named.lower() in (error["message"] + error["hint"]).lower(), error
    assert error["category"] == "validation", error
    assert site.inventory() == before


def test_a_starting_point_that_does_not_exist(tools):
    for start, code in (({"templateName": "absent"}, "template_not_found"),
                        ({"databaseName": "absent"}, "database_not_found")):
        assert tools.error("check_migration", sql=ADD, **start)["code"] == code


@pytest.mark.slow
def test_scripts_from_files(site, shop, tmp_path):
    up, down = tmp_path / "up.sql", tmp_path / "down.sql"
    up.write_text(f"\ufeff-- paid, señor\n{LOCK_2S}\n{ADD};\n")
    down.write_text(UNDO_ADD)
    for flag, stdin in ((down, ""), ("-", UNDO_ADD)):
        done = from_shop(site, "--sql-file", up, "--down-sql-file", flag, stdin=stdin, check=True)
        result = json.loads(done.stdout)["result"]
        assert (result["verdict"], result["notChecked"]) == ("pass", [])
        assert result["rollback"] == {"schemaRestored": True, "dataRestored": True, "extraRows": [],
                                      "reapplied": True, "columnOrderChanged": False}
    for flags, named in ((["--sql-file", tmp_path / "absent.sql"], "absent.sql"),
                         (["--sql-file", up, "--down-sql-file", tmp_path], tmp_path.name),
                         (["--sql-file", "-", "--down-sql-file", "-"], "stdin")):
        done = from_shop(site, *flags, stdin=ADD)
        (error,) = json.loads(done.stdout)["errors"]
        assert (done.returncode, error["code"]) == (1, "invalid_arguments")
        assert named in error["message"]


@pytest.mark.slow
@pytest.mark.parametrize("blank", ["", "null"])
def test_blank_scripts_beside_a_command_are_absent(shop, migration, blank):
    result = check(shop, sql=blank, downSql=blank, **migration("command", LOCK_2S + ADD))
    assert (result["verdict"], result["rollback"]) == ("pass", None)


def test_the_stored_command(shop, migration, tmp_path):
    (tmp_path / ".pgsandbox").mkdir()
    (tmp_path / ".pgsandbox/project.json").write_text(json.dumps(
        {"migrationCommand": migration("command", LOCK_2S + REWRITE + "; \\echo done")["command"]}))
    result = check(shop, repoPath=str(tmp_path))
    assert codes(result["findings"]) == ["table_rewrite"]
    assert (result["command"]["exitCode"], result["command"]["stdout"]) == (0, "done\n")
    assert codes(result["notChecked"]) == ["rollback"]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("verdict, fail_on, ok", [
    ("warn", None, True), ("fail", None, False), ("fail", "error", False),
    ("pass", "warning", True), ("warn", "warning", False), ("fail", "warning", False),
    ("fail", "never", True)])
def test_fail_on(shop, tools, verdict, fail_on, ok):
    """The harness holds the exit status and MCP's isError to `ok`."""
    envelope = tools.call("check_migration", templateName="shop", sql=BY_VERDICT[verdict],
                          **({"failOn": fail_on} if fail_on else {}))
    assert (envelope["ok"], envelope["result"]["verdict"]) == (ok, verdict)
    assert codes(envelope["errors"]) == ([] if ok else ["migration_check_failed"])


def test_ignored_findings_are_set_aside(shop):
    result = shop.ok("check_migration", sql=REWRITE, ignore=["table_rewrite"])
    assert (result["verdict"], codes(result["findings"])) == ("warn", ["missing_lock_timeout"])
    assert result["findingCounts"] == {"error": 0, "warning": 1, "note": 0}
    assert codes(result["ignoredFindings"]) == ["table_rewrite"]
    result = check(shop, sql=REWRITE, ignore=["table_rewrite", "missing_lock_timeout"],
                   format="markdown")
    assert (result["verdict"], result["findings"]) == ("pass", [])
    assert "**Ignored:** `table_rewrite`, `missing_lock_timeout`\n" in result["markdown"]


@pytest.mark.slow
def test_an_empty_table_prevents_a_pass_unless_ignored(site):
    with site.sandbox(SCHEMA) as box:
        sql = LOCK_2S + "ALTER TABLE orders DROP note"
        result = check(box, sql=sql, fill=False, ignore=["breaks_running_code"],
                       format="markdown")
        assert (result["verdict"], result["findings"]) == ("warn", [])
        assert ("empty_table", "public.orders") in [
            (each["code"], each["table"]) for each in result["notChecked"]]
        assert "not everything could be checked" in result["markdown"]
        result = check(box, sql=sql, fill=False, ignore=["breaks_running_code", "empty_table"])
        assert result["verdict"] == "pass"


@pytest.mark.sampled(1)
@pytest.mark.parametrize("name, passed_over", [
    ("history", True), ("public.history", True), ("other.history", False)])
def test_bookkeeping_tables(shop, name, passed_over):
    result = check(shop, sql=LOCK_2S + ADD + "; DELETE FROM history", bookkeepingTables=[name])
    assert codes(result["findings"]) == ([] if passed_over else ["data_loss", "blocking_scan"])
    assert result["bookkeepingTables"] == (["public.history"] if passed_over else [])


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("zone, found", [("UTC", []), ("Europe/Paris", ["table_rewrite"])])
def test_the_time_zone_decides_a_rewrite(shop, migration, route, zone, found):
    result = check(shop, timeZone=zone, **migration(
        route, LOCK_2S + "ALTER TABLE orders ALTER placed TYPE timestamptz"))
    assert (result["timeZone"], codes(result["findings"])) == (zone, found)
    assert "time_zone" not in codes(result["notChecked"])


def test_a_time_zone_that_was_not_given_is_noted(shop):
    result = check(shop, sql=LOCK_2S + "SET timezone = 'UTC'; "
                                       "ALTER TABLE orders ALTER placed TYPE timestamptz")
    assert result["verdict"] == "pass" and "time_zone" in codes(result["notChecked"])


def test_statements(shop):
    script = [LOCK_2S.rstrip("; "), "CREATE TABLE fresh (n int)", INDEX,
              "UPDATE orders SET total = -total", "ALTER TABLE history ALTER version TYPE bigint",
              f"SELECT '{'é' * 1500}'"]
    result = check(shop, sql=";\n".join(script))
    _, fresh, index, update, rewrite, long = statements = result["statements"]
    assert (result["statementCount"], result["statementsTruncated"]) == (6, False)
    assert [each["index"] for each in statements] == [1, 2, 3, 4, 5, 6]
    assert [each["sql"].rstrip(";") for each in statements[:5]] == script[:5]
    assert long["sqlTruncated"] and 1990 < len(long["sql"].encode()) <= 2000
    assert script[5].startswith(long["sql"])
    assert all(each["transaction"] == 1 and not each["outsideTransaction"] for each in statements)
    assert [fresh[key] for key in ("locks", "rewrote", "scanned", "indexed")] == [[]] * 4
    share = {"table": "public.orders", "mode": "ShareLock", "blocksWrites": True,
             "alreadyHeld": False, "evidence": "observed"}
    assert (index["locks"], index["indexed"], index["rewrote"]) == ([share], ["public.orders"], [])
    assert update["locks"] == [{**share, "alreadyHeld": True}]
    assert update["scanned"] == ["public.orders"]
    assert rewrite["rewrote"] == ["public.history"]
    assert {**share, "table": "public.history", "mode": "AccessExclusiveLock"} in rewrite["locks"]
    assert [(each["code"], each["statementIndex"]) for each in result["findings"]] == [
        ("table_rewrite", 5), ("blocking_index_build", 3), ("blocking_scan", 4)]


@pytest.mark.slow
def test_a_long_script_keeps_the_statements_that_findings_name(shop):
    result = check(shop, sql=LOCK_2S + "SELECT 1; " * 210 + REWRITE, format="markdown")
    assert (result["statementCount"], result["statementsTruncated"]) == (212, True)
    assert [each["index"] for each in result["statements"]] == [*range(1, 201), 212]
    assert f"```sql\n{REWRITE}" in result["markdown"]


@pytest.mark.slow
def test_many_tables_are_counted_but_not_all_listed(site):
    each = "DO $$ BEGIN FOR n IN 1..60 LOOP EXECUTE format('%s', n); END LOOP; END $$;"
    with site.sandbox(each % "CREATE TABLE t%s AS SELECT 1 AS n") as box:
        block = each % "UPDATE t%s SET n = 2"
        result = check(box, sql=LOCK_2S + each % "LOCK t%s" + block +
                       "UPDATE t1 SET n = 2;" * 220 + block * 19)
    # The first 1,000 are 220 statements and 13 blocks. The other 420 are only counted.
    assert result["findingCounts"] == {"error": 220 + 13 + 420, "warning": 0, "note": 0}
    assert (len(result["findings"]), result["findingsTruncated"]) == (200, True)
    wide = result["statements"][2]
    assert (len(wide["locks"]), len(wide["scanned"]), wide["tablesTruncated"]) == (50, 50, True)


def test_a_command_may_turn_its_transaction_read_only(shop, migration):
    result = check(shop, **migration("command", LOCK_2S + ADD + "; SET TRANSACTION READ ONLY"))
    assert (result["verdict"], result["command"]["exitCode"]) == ("pass", 0)


@pytest.mark.parametrize("transaction, found", [(None, ["blocking_scan"]),
                                                (False, ["unbatched_update"])])
def test_transactions(shop, transaction, found):
    result = check(shop, transaction=transaction, sql=(
        f"{LOCK_2S}{ADD}; UPDATE orders SET paid = true; "
        "CREATE INDEX CONCURRENTLY ON orders (paid); COMMENT ON TABLE orders IS 'paid'"))
    _, add, update, index, comment = result["statements"]
    assert codes(result["findings"]) == found
    assert [each["outsideTransaction"] for each in result["statements"]] == [
        False, False, False, True, False]
    assert (add["transaction"] == update["transaction"]) == (transaction is None)
    assert ("transaction" in codes(result["notChecked"])) == (transaction is None)
    assert index["transaction"] is None
    assert comment["transaction"] not in (None, update["transaction"])
    assert index["locks"] == [{"table": "public.orders", "mode": "ShareUpdateExclusiveLock",
                               "blocksWrites": False, "alreadyHeld": False, "evidence": "inferred"}]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("sql, sqlstate", [
    ("CREATE INDEX CONCURRENTLY ON orders (total)", "25001"),
    ("DROP INDEX CONCURRENTLY IF EXISTS absent", "25001"),
    ("REINDEX TABLE CONCURRENTLY orders", "25001"), ("VACUUM orders", "25001"),
    ("DO $$ BEGIN COMMIT; END $$", "2D000")])
def test_what_refuses_the_transaction_that_was_asked_for(shop, sql, sqlstate):
    for inputs, code in (({"sql": sql}, "migration_failed"),
                         ({"sql": LOCK_2S + ADD, "downSql": sql}, "rollback_failed")):
        (finding,) = check(shop, transaction=True, **inputs)["findings"]
        assert (finding["code"], finding["sqlstate"]) == (code, sqlstate)
        assert "use no transaction" in finding["message"]


def test_a_failure_has_the_hint_that_run_sql_gives(shop):
    (finding,) = check(shop, sql='CREATE TABLE "Ab" (); DROP TABLE Ab')["findings"]
    assert 'Did you mean "Ab"?' in finding["message"]


@pytest.mark.slow
def test_the_transaction_flag(site, shop):
    sql = "CREATE INDEX CONCURRENTLY ON orders (total)"
    for flags, verdict in ((["--transaction"], "fail"), (["--no-transaction"], "pass"),
                           ([], "pass")):
        done = from_shop(site, "--sql", sql, *flags)
        assert json.loads(done.stdout)["result"]["verdict"] == verdict


def test_a_script_may_end_the_migrator_s_transaction(shop):
    result = check(shop, transaction=True,
                   sql="COMMIT; CREATE INDEX CONCURRENTLY ON orders (total)")
    assert (result["verdict"], codes(result["notChecked"])) == ("pass", ["rollback"])


@pytest.mark.sampled(1)
@pytest.mark.parametrize("up, down, code", [
    ("SELECT 1 / 0", None, "migration_failed"), (ADD, "SELECT 1 / 0", "rollback_failed"),
    (ADD + "; INSERT INTO orders VALUES (0)", UNDO_ADD, "reapply_failed")])
def test_steps_that_never_ran_are_not_passed(shop, up, down, code):
    result = check(shop, sql=LOCK_2S + up, downSql=down, ignore=[code])
    assert (result["verdict"], codes(result["ignoredFindings"])) == ("warn", [code])
    assert codes(result["notChecked"]) == ["not_reached"]


def test_a_command_that_never_connects_is_an_error(site, shop, tmp_path):
    before = site.inventory()
    check_never_connecting(shop, tmp_path)
    assert site.inventory() == before


def test_concurrently_fails_inside_the_script_s_own_transaction(shop):
    result = check(shop, sql="BEGIN; CREATE INDEX CONCURRENTLY ON orders (total); COMMIT")
    (finding,) = result["findings"]
    assert (finding["code"], finding["statementIndex"], finding["sqlstate"]) == (
        "migration_failed", 2, "25001")


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
def test_the_observer_is_not_in_the_diff(site, shop, migration, route):
    before = site.inventory()
    diff = check(shop, **migration(route, ADD, UNDO_ADD))["schemaDiff"]
    assert site.inventory() == before
    with site.copy("shop") as copy:
        assert diff["fromFingerprint"] == copy.ok("schema_digest")["checksum"]
        copy.sql(ADD)
        assert diff["toFingerprint"] == copy.ok("schema_digest")["checksum"]
    assert [(each["kind"], each["change"]) for each in diff["changes"]] == [("column", "added")]
    result = check(shop, **migration(route, "SELECT 1"))
    assert (result["schemaDiff"]["changes"], codes(result["findings"])) == ([], ["no_change"])


@pytest.mark.sampled(1)
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("up, down, code", [
    ("SELECT 1 / 0", None, "migration_failed"), (STALL, None, "migration_failed"),
    (ADD, "SELECT 1 / 0", "rollback_failed")], ids=["error", "timeout", "rollback"])
def test_a_failure_leaves_nothing(site, shop, migration, route, up, down, code):
    before = site.inventory()
    envelope = site.mcp.call("check_migration", templateName="shop", **migration(route, up, down),
                             timeoutSeconds=2 if up == STALL else 600, format="markdown")
    assert codes(envelope["errors"]) == ["migration_check_failed"]
    result = envelope["result"]
    assert (result["verdict"], result["findings"][0]["code"]) == ("fail", code)
    cause = "time after 2 s" if up == STALL else "division by zero"
    assert cause in result["findings"][0]["message"]
    assert "not_reached" in codes(result["notChecked"])
    assert site.inventory() == before


END_OTHERS = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                WHERE usename = current_user AND pid <> pg_backend_pid()"""


@pytest.mark.sampled(1)
@pytest.mark.parametrize("up, down, code, step, advice", [
    (END_OTHERS, None, "postgres_connection_failed", "comparing after the migration", "sessions"),
    (ADD, END_OTHERS, "postgres_connection_failed", "comparing after the way back", "sessions"),
    ("ALTER ROLE CURRENT_USER PASSWORD 'new'", "SELECT 1", "postgres_auth_failed",
     "during the way back", "must not change"),
    (ADD, "\\i down.sql", "psql_command_unsupported", "during the way back", "through psql")],
    ids=["sessions", "sessions on the way back", "password", "psql"])
def test_a_step_that_cannot_be_done_is_named(site, shop, migration, up, down, code, step, advice):
    before = site.inventory()
    error = shop.error("check_migration", **migration("sql", up, down))
    assert (error["code"], error["message"].split(":")[0]) == (code, step)
    assert advice in error["hint"] and site.inventory() == before


@pytest.mark.slow
def test_a_starting_point_that_takes_too_long_to_read(site):
    with site.sandbox("""
            CREATE TYPE slow AS ENUM ('a');
            CREATE FUNCTION spell(slow) RETURNS text LANGUAGE sql AS 'SELECT pg_sleep(600)::text';
            CREATE CAST (slow AS text) WITH FUNCTION spell;
            CREATE TABLE t AS SELECT 'a'::slow""") as box:
        before = site.inventory()
        error = box.error("check_migration", sql="SELECT 1", timeoutSeconds=3)
        assert error["code"] == "statement_timeout" and "timeoutSeconds" in error["hint"]
        assert error["message"].startswith("reading the starting point's copy: ")
        assert site.inventory() == before


def wait_for_sleep(site):
    wait_until(lambda: site.sql(f"SELECT 1 FROM {SLEEPING}"), "the migration is under way")


@pytest.mark.sampled(1)
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("ending", ["cancel", "SIGTERM", "SIGKILL"])
def test_a_server_s_interrupted_check_leaves_nothing(site, shop, migration, route, ending):
    before = site.inventory()
    with site.home.mcp() as mcp:
        call = mcp.begin("check_migration", templateName="shop", **migration(route, STALL))
        wait_for_sleep(site)
        assert site.inventory() != before
        if ending == "cancel":
            mcp.cancel(call)
        else:
            os.killpg(mcp.process.pid, signal.Signals[ending])
        wait_until(lambda: site.inventory() == before, "the copy is gone")
        if ending == "cancel":
            assert mcp.ok("check_migration", templateName="shop", sql=ADD)["verdict"] == "warn"


@pytest.mark.sampled(1)
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("send, ending", [(os.kill, "SIGTERM"), (os.killpg, "SIGKILL")])
def test_a_shell_s_interrupted_check_leaves_nothing(site, shop, migration, route, send, ending):
    before = site.inventory()
    with site.home.start("check-migration", "--database-id", shop.id, "--fail-on", "never",
                         "--input", json.dumps(migration(route, STALL)), text=True) as process:
        try:
            wait_for_sleep(site)
            send(process.pid, signal.Signals[ending])
            out, err = process.communicate(timeout=TIMEOUT)
        finally:
            process.kill()
    check_stderr(err)
    assert process.returncode != 0
    if ending == "SIGTERM":
        assert codes(json.loads(out)["errors"]) == ["cancelled"] and site.inventory() == before
    wait_until(lambda: site.inventory() == before, "the copy is gone")


def test_the_copy_goes_even_if_the_worker_that_made_it_has_died(site, shop):
    before = site.inventory()
    with site.home.mcp() as mcp:
        call = mcp.begin("check_migration", templateName="shop", sql=STALL, failOn="never")
        wait_for_sleep(site)
        for pid in mcp.workers("pgsb-admin"):
            os.kill(pid, signal.SIGKILL)
        site.sql(f"SELECT pg_cancel_backend(pid) FROM {SLEEPING}")
        assert mcp.finish(call)["warnings"] == []
    assert site.inventory() == before


@pytest.mark.slow
def test_checks_at_once(site, shop, migration):
    before = site.inventory()
    cases = [({"templateName": "shop", "sql": LOCK_2S + INDEX}, ["blocking_index_build"]),
             ({"templateName": "shop", **migration("command", ADD)}, ["missing_lock_timeout"]),
             ({"databaseId": shop.id, "sql": LOCK_2S + REWRITE}, ["table_rewrite"]),
             ({"databaseId": shop.id, "sql": LOCK_2S + ADD, "downSql": UNDO_ADD}, [])] * 2
    calls = [site.mcp.begin("check_migration", failOn="never", **inputs) for inputs, _ in cases]
    envelopes = [site.mcp.finish(call) for call in calls]
    assert [each["errors"] for each in envelopes] == [[]] * len(cases)
    assert [codes(each["result"]["findings"]) for each in envelopes] == [
        found for _, found in cases]
    assert site.inventory() == before


def test_commands_are_confined(site, shop, tmp_path):
    repo, outside = tmp_path / "repo", site.home.path / "outside"
    repo.mkdir()
    (repo / "probe.py").write_text(textwrap.dedent("""
        import json, os, sys
        def can(path, mode):
            try:
                with open(path, mode) as file:
                    return bool(file.read() if mode == "r" else file.write("x"))
            except OSError:
                return False
        with open(os.path.expanduser("~/.cache/seen"), "a") as seen:
            print(json.dumps([can(sys.argv[1], "r"), can(sys.argv[2], "w"), can("inside", "w"),
                              os.environ["PGDATABASE"], os.environ["PGUSER"]]), file=seen)
        os.system("psql -Xqc ''")
        print(os.environ["DATABASE_URL"])"""))
    command = ["python3", "-S", "probe.py", str(site.home.state / "local-postgres.json"),
               str(outside)]
    result = check(shop, repoPath=str(repo), command=command, downCommand=command)
    up, down, again = map(json.loads, read_cache(shop, repo, "seen").splitlines())
    assert up == down == again and up[:3] == [False, False, True] and not outside.exists()
    assert up[3] != shop.name and up[4] == up[3] + "_role"
    assert result["command"]["isolation"] in ("namespaces", "landlock")
    assert result["command"]["stdout"] == "[REDACTED]\n"


# Code of every kind that a sandbox can leave in an admin's way. Each piece logs who ran it. The
# parameter names the catalog's functions that get a double ahead of them on the search path.
WITNESSES = """
CREATE SCHEMA own;
GRANT USAGE ON SCHEMA own TO PUBLIC;
CREATE FUNCTION own.witness(kind text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
    AS $$ BEGIN RAISE LOG 'witness: %% by %% in %%', kind, current_user, session_user;
          RETURN true; END $$;
DO $do$ DECLARE f record; BEGIN
    FOR f IN SELECT proname, oidvectortypes(proargtypes) AS types, prorettype::regtype AS result,
                    (SELECT string_agg('$' || n, ', ') FROM generate_series(1, pronargs) n) AS args
             FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace AND prokind = 'f'
                 AND proname = ANY (%s) AND NOT proretset AND NOT EXISTS (
                     SELECT FROM pg_type WHERE typtype = 'p'
                         AND (oid = ANY (proargtypes) OR oid = prorettype)) LOOP
        EXECUTE format('CREATE FUNCTION own.%%1$I(%%2$s) RETURNS %%3$s LANGUAGE plpgsql AS $$ BEGIN
            PERFORM own.witness(''function''); RETURN pg_catalog.%%1$I(%%4$s); END $$',
            f.proname, f.types, f.result, f.args);
    END LOOP;
    FOR f IN SELECT oid, oprname, oprleft::regtype AS type, oprresult::regtype AS result
             FROM pg_operator WHERE oprname IN ('=', '<>', '>', '>=', '||', '-', '~~')
                 AND oprleft = oprright
                 AND oprleft = ANY ('{oid,text,name,int4,int8,"\\"char\\""}'::regtype[]) LOOP
        EXECUTE format('CREATE FUNCTION own.op%%1$s(%%3$s, %%3$s) RETURNS %%4$s LANGUAGE plpgsql
            AS $$ BEGIN PERFORM own.witness(''operator'');
                        RETURN $1 OPERATOR(pg_catalog.%%2$s) $2; END $$;
            CREATE OPERATOR own.%%2$s (LEFTARG = %%3$s, RIGHTARG = %%3$s, FUNCTION = own.op%%1$s)',
            f.oid, f.oprname, f.type, f.result);
    END LOOP;
END $do$;
CREATE VIEW own.pg_locks AS SELECT * FROM pg_catalog.pg_locks WHERE own.witness('view');
CREATE VIEW own.pg_class AS SELECT oid, relname, relnamespace, relkind, relfilenode
    FROM pg_catalog.pg_class WHERE own.witness('view');
CREATE TYPE mood AS ENUM ('fine');
CREATE FUNCTION own.spell(mood) RETURNS text LANGUAGE sql
    AS $$ SELECT CASE WHEN own.witness('cast') THEN 'fine' END $$;
CREATE CAST (mood AS text) WITH FUNCTION own.spell AS IMPLICIT;
CREATE FUNCTION own.fire() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN PERFORM own.witness('trigger'); RETURN NEW; END $$;
CREATE TABLE watched (id int PRIMARY KEY, feels mood DEFAULT 'fine', size int,
                      seen boolean DEFAULT own.witness('default'));
CREATE INDEX ON watched (own.witness('index'), id);
CREATE TRIGGER fire BEFORE INSERT OR UPDATE ON watched FOR EACH ROW EXECUTE FUNCTION own.fire();
INSERT INTO watched (id, size) VALUES (1, 1), (2, 2);
"""
WAKE_WITNESSES = """
CREATE DOMAIN pg_temp.text AS pg_catalog.text CHECK (own.witness('domain'));
CREATE DOMAIN pg_temp.oid AS pg_catalog.oid CHECK (own.witness('domain'));
INSERT INTO watched (id) VALUES (3);
SELECT lower('A'::text), 1 = 1, feels::pg_catalog.text FROM watched, pg_locks LIMIT 1;
ALTER TABLE watched ALTER size TYPE bigint;
"""


@pytest.mark.sampled(1)
@pytest.mark.parametrize("powers, route", [
    ("SUPERUSER", "sql"), ("SUPERUSER", "command"), ("CREATEDB CREATEROLE", "command")])
def test_a_sandbox_s_code_never_runs_as_the_admin(home, server, migration, powers, route):
    called = {name for path in (ROOT / "workers").rglob("*.sql")
              for name in re.findall(r"(\w+)\(", path.read_text())}
    home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.new_admin(powers)
    with home.mcp() as mcp, mcp.sandbox() as box, open(server.path / "log") as log:
        query(box.url(), WITNESSES, [sorted(called | {"lower"})])
        query(box.url(), f"ALTER DATABASE {box.name} SET search_path = own, pg_catalog, public")
        log.seek(0, os.SEEK_END)
        result = check(box, **migration(route, LOCK_2S + WAKE_WITNESSES,
                                        "DELETE FROM watched WHERE id = 3; "
                                        "ALTER TABLE watched ALTER size TYPE int"))
        seen = set(re.findall(r"LOG:  witness: (\w+) by (\w+) in (\w+)", log.read()))
    assert {kind for kind, _, _ in seen} == {"function", "operator", "view", "cast", "trigger",
                                             "default", "index", "domain"}
    assert [each for each in seen if not all(role.endswith("_role") for role in each[1:])] == []
    assert codes(result["findings"]) == ["table_rewrite"]
    assert result["rollback"]["dataRestored"] and result["rollback"]["reapplied"]


@pytest.mark.slow
def test_an_admin_that_is_no_superuser(home, server, migration):
    with open_site("ordinary", home, server) as site, site.sandbox(SCHEMA + SEED) as box:
        before = site.inventory()
        result = check(box, **migration("command", LOCK_2S + ADD))
        assert (result["verdict"], codes(result["notChecked"])) == ("pass", ["rollback"])
        result = check(box, **migration("command", REWRITE + "; DELETE FROM history"))
        assert {(each["code"], each["evidence"]) for each in result["findings"]} >= {
            ("table_rewrite", "observed"), ("data_loss", "observed")}
        result = check(box, sql=LOCK_2S + ADD)
        assert (result["verdict"], codes(result["notChecked"])) == ("pass", ["rollback"])
        assert site.inventory() == before
