"""clone_database, from a server that the tests start."""
import contextlib
import json
import os
import pty
import signal
import stat
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import pytest

from cases.copy import EVERY_KIND_ROWS, clone, contents, skipped
from cases.schema import EVERY_KIND
from support import kernel
from support.harness import (IS_ROOT, MAJOR, SANITIZED, SPARE, Home, Sandbox, Server, descendants,
                             is_alive, query, wait_until)
from support.marker import MARKER, pieces

pytestmark = pytest.mark.halved

SMALL = "CREATE TABLE t AS SELECT 7 AS n;"
# A restore runs checks and views again, and `ELSEWHERE` makes them differ from what the source ran.
ELSEWHERE = "current_database() !~ '^source_'"
SLEEP = f"pg_sleep(600 * ({ELSEWHERE})::int)::text"
SLEEPERS = "pg_stat_activity WHERE wait_event = 'PgSleep' AND datname <> 'pgsandbox'"
# The rows of `u` are more than a pipe holds, so pg_restore is still running while `t` stalls.
STALLS = SMALL + f"""ALTER TABLE t ADD CHECK ({SLEEP} = '');
                     CREATE TABLE u AS SELECT repeat('x', 1000) FROM generate_series(1, 2000)"""


@pytest.fixture(scope="module")
def target():
    """A home of this module's own, so that whatever is left in it can be counted."""
    with Home() as made:
        made.run("local", "start", check=True)
        made.ok("list_databases")
        yield made


def as_reader(url):
    return url.replace("postgres:" + Server.PASSWORD, "reader:" + MARKER)


def sandboxes(home):
    return home.admin("SELECT * FROM (SELECT datname FROM pg_database UNION ALL "
                      "SELECT rolname FROM pg_roles WHERE rolname ~ '_role$') AS o (name) "
                      "WHERE name ~ '^pgsandbox_' AND name !~ %s", [SPARE])


def files(home):
    return {path for path in home.path.rglob("*")
            if path.is_file() and home.state / "postgres" not in path.parents}


def failure(home, url, **arguments):
    error = home.error("clone_database", sourceDatabaseUrl=url, **arguments)
    assert sandboxes(home) == [] and home.ok("list_databases")["databases"] == []
    assert MARKER not in json.dumps(error) and Server.PASSWORD not in json.dumps(error)
    return error


@contextlib.contextmanager
def stalled(phase, home, url):
    """Yields a function that waits until a clone of STALLS is stuck in that phase."""
    with contextlib.closing(psycopg2.connect(url)) as conn:
        if phase == "pg_dump":
            conn.cursor().execute("LOCK t")
            yield lambda: wait_until(
                lambda: query(url, "SELECT 1 FROM pg_locks WHERE NOT granted"), "the dump waits")
        else:
            yield lambda: wait_until(lambda: home.admin(
                f"SELECT 1 FROM {SLEEPERS}"), "the restore waits")


@pytest.mark.sampled(1)
def test_every_kind_of_object_and_every_row(client, new_source):
    url = new_source(EVERY_KIND + EVERY_KIND_ROWS + "DROP PUBLICATION feed;"
                     "ALTER POLICY visible ON users TO PUBLIC")
    before = contents(url)
    with clone(client, url, nameHint="copy", owner="ann") as db, client.sandbox() as twin:
        assert set(db.created) >= set(twin.created)
        assert (db.created["source"], db.created["schemaOnly"]) == ("external", False)
        assert db.created["sourceSizeBytes"] > 1 << 20
        assert db.created["excludedSourceExtensions"] == ["pg_stat_statements"]
        assert Server.PASSWORD not in json.dumps(db.created)
        assert contents(db.url()) == before == contents(url)
        query(twin.url(), EVERY_KIND + """
            DROP PUBLICATION feed; ALTER POLICY visible ON users TO PUBLIC""")
        assert db.ok("schema_diff", baseDigest=twin.ok("schema_digest"))["changes"] == []
        db.sql("DROP SCHEMA app CASCADE; DROP TABLE users CASCADE; SELECT lo_unlink(4242)")


def test_the_source_is_only_read(mcp, source_server, new_source):
    url = new_source(SMALL + "GRANT SELECT ON t TO reader")
    source_server.sql(f"ALTER ROLE reader IN DATABASE {urlsplit(url).path[1:]} "
                      "SET default_transaction_read_only = on")
    with clone(mcp, as_reader(url)) as db:
        assert db.value("TABLE t") == 7


def test_a_plain_clone_skips_nothing_and_is_recorded(mcp, shared_home, new_source):
    envelope = mcp.call("clone_database", sourceDatabaseUrl=new_source(
        SMALL + "COMMENT ON SCHEMA public IS 'Ours'"), owner="ann")
    with Sandbox(mcp, envelope["result"]) as db:
        assert skipped(db) == [] and envelope["warnings"] == []
        assert shared_home.admin("SELECT event_type, details->>'owner' FROM pgsandbox_events "
                                 "WHERE database_id = %s", [db.id]) == [("clone_database", "ann")]


# The SQL, and a word of each name that must be reported.
UNRESTORABLE = {
    "event trigger": ("""
        CREATE FUNCTION f() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
        CREATE EVENT TRIGGER "on\nddl" ON ddl_command_end EXECUTE FUNCTION f();
        COMMENT ON EVENT TRIGGER "on\nddl" IS 'x'""", ["ddl"]),
    "publication": ("""
        CREATE PUBLICATION everything FOR ALL TABLES;
        COMMENT ON PUBLICATION everything IS 'x'""", ["everything"]),
    "subscription": ("""
        CREATE SUBSCRIPTION follower CONNECTION 'dbname=none' PUBLICATION p
            WITH (connect = false, slot_name = NONE)""", ["follower"]),
    "policy": ("""
        CREATE POLICY theirs ON t TO absent USING (true); COMMENT ON POLICY theirs ON t IS 'x';
        ALTER TABLE t ENABLE ROW LEVEL SECURITY""", ["theirs"]),
    "foreign table": ("""
        CREATE FOREIGN DATA WRAPPER wrapper; CREATE SERVER far FOREIGN DATA WRAPPER wrapper;
        CREATE USER MAPPING FOR absent SERVER far; CREATE FOREIGN TABLE remote (n int) SERVER far;
        CREATE VIEW over_remote AS TABLE remote""", ["wrapper", "far", "remote", "over_remote"]),
    "internal function": ("""
        CREATE FUNCTION native(int) RETURNS int LANGUAGE internal AS 'int4abs';
        CREATE VIEW over_native AS SELECT native(1)""", ["native", "over_native"]),
    "operator class": ("""
        CREATE OPERATOR CLASS own_order FOR TYPE int USING btree
            AS OPERATOR 1 <, FUNCTION 1 btint4cmp(int, int)""", ["own_order"]),
    "extension": ("""
        CREATE EXTENSION moddatetime;
        CREATE TRIGGER stamped BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION moddatetime(n)
        """, ["moddatetime", "stamped"]),
    "database setting": ("""DO $$ BEGIN
        EXECUTE format('ALTER DATABASE %I SET log_statement = none', current_database()); END $$
        """, ["log_statement"]),
}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("case", UNRESTORABLE)
def test_what_cannot_be_restored_is_reported(mcp, new_source, case):
    sql, names = UNRESTORABLE[case]
    envelope = mcp.call("clone_database", sourceDatabaseUrl=new_source(SMALL + sql))
    assert envelope["ok"], envelope
    with Sandbox(mcp, envelope["result"]) as db:
        for name in names:
            assert any(name in each for _, each in skipped(db)), skipped(db)
        assert envelope["warnings"] and db.value("TABLE t") == 7


@pytest.mark.slow
def test_a_policy_is_kept_unless_its_role_is_absent(mcp, new_source):
    with clone(mcp, new_source(SMALL + """
            CREATE POLICY everyone ON t USING (true); CREATE POLICY built_in ON t TO pg_monitor;
            CREATE POLICY mixed ON t TO pg_monitor, absent; CREATE TABLE u ();
            CREATE POLICY everyone ON u TO absent""")) as db:
        assert query(db.url(), "SELECT tablename, policyname FROM pg_policies ORDER BY 2") == [
            ("t", "built_in"), ("t", "everyone")]
        assert len(skipped(db)) == 2


def test_forced_row_security_loses_no_row(mcp, target, new_source):
    url = new_source("""
        CREATE TABLE t AS SELECT generate_series(1, 10) AS n; GRANT SELECT ON t TO reader;
        CREATE POLICY few ON t USING (n < 3);
        ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE MATERIALIZED VIEW m AS TABLE t; GRANT SELECT ON m TO reader""")
    with clone(mcp, url) as db:
        assert query(db.url(), "SELECT count(*) FROM t UNION ALL SELECT count(*) FROM m") == [
            (10,), (10,)]
    error = failure(target, as_reader(url))
    assert error["code"] == "permission_denied" and "row-level security" in error["message"]


def test_another_encoding(mcp, new_source):
    with clone(mcp, new_source('CREATE TABLE "é" AS SELECT \'ü\' AS "ß"; CREATE POLICY "ñ" ON "é" '
                               "TO absent", "TEMPLATE template0 ENCODING 'LATIN1'")) as db:
        assert db.sql('TABLE "é"')["rows"] == [{"ß": "ü"}]
        assert any("ñ" in name for _, name in skipped(db))


@pytest.mark.slow
def test_the_source_s_extensions_are_installed_unasked(home, server, new_source):
    home.env.update(PGSANDBOX_ADMIN_DATABASE_URL=server.new_admin("SUPERUSER"),
                    PGSANDBOX_ALLOWED_EXTENSIONS="moddatetime")
    url = new_source("""
        CREATE SCHEMA "Add ons"; COMMENT ON SCHEMA "Add ons" IS 'x';
        CREATE EXTENSION moddatetime SCHEMA "Add ons"; CREATE EXTENSION citext SCHEMA "Add ons";
        CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE EXTENSION pg_stat_statements;
        CREATE TABLE "Add ons".t (at timestamp, name "Add ons".citext);
        CREATE TRIGGER m BEFORE UPDATE ON "Add ons".t FOR EACH ROW
            EXECUTE FUNCTION "Add ons".moddatetime(at)""")
    with clone(home, url, extensions=["citext", "pg_trgm"],
               excludeSourceExtensions=[" LTree"]) as db:
        assert db.created["excludedSourceExtensions"] == ["pg_stat_statements", "ltree"]
        assert set(db.created["installedExtensions"]) >= {"citext", "pg_trgm", "moddatetime"}
        assert dict(query(db.url(), "SELECT extname, extnamespace::regnamespace::text "
                          "FROM pg_extension")) == {
            "plpgsql": "pg_catalog", "moddatetime": '"Add ons"', "citext": '"Add ons"',
            "hstore": "public", "pg_trgm": "public"}
        db.sql('DROP TRIGGER m ON "Add ons".t; CREATE TABLE "Add ons".more ()')


def test_a_table_is_never_dropped_for_its_extension(target, new_source):
    url = new_source("CREATE EXTENSION ltree; CREATE TABLE paths AS SELECT 'a.b'::ltree AS path")
    assert "ltree" in failure(target, url, excludeSourceExtensions=["ltree"])["message"]


def test_schema_only(mcp, new_source):
    with clone(mcp, new_source(SMALL), schemaOnly=True) as db:
        assert db.created["schemaOnly"] is True and db.sql("TABLE t")["rows"] == []


def test_exclude_table_data(mcp, new_source):
    url = new_source(SMALL + """
        CREATE TABLE log_a AS TABLE t; CREATE TABLE log_b AS TABLE t;
        CREATE SCHEMA s; CREATE TABLE s."Big" AS TABLE t; CREATE TABLE s.t AS TABLE t;
        CREATE TABLE parted (n int) PARTITION BY LIST (n);
        CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted VALUES (1)""")
    with clone(mcp, url, excludeTableData=["log_*", 's."Big"', "parted"]) as db:
        assert {name: len(db.sql(f"TABLE {name}")["rows"])
                for name in ("t", "log_a", "log_b", 's."Big"', "s.t", "parted")} == {
            "t": 1, "log_a": 0, "log_b": 0, 's."Big"': 0, "s.t": 1, "parted": 0}


def test_a_pattern_that_matches_nothing_is_not_passed_over(mcp, new_source):
    envelope = mcp.call("clone_database", sourceDatabaseUrl=new_source(SMALL),
                        excludeTableData=["mispelt"])
    with Sandbox(mcp, envelope["result"]) if envelope["ok"] else contextlib.nullcontext():
        assert "mispelt" in json.dumps(envelope["warnings"] + envelope["errors"])


@pytest.mark.slow
def test_a_foreign_key_to_rows_that_are_left_out(mcp, new_source):
    url = new_source("""
        CREATE TABLE people (id int PRIMARY KEY); INSERT INTO people VALUES (1);
        CREATE TABLE notes (person int CONSTRAINT about REFERENCES people);
        INSERT INTO notes VALUES (1)""")
    with clone(mcp, url, excludeTableData=["people"]) as db:
        assert db.value("TABLE notes") == 1 and db.sql("TABLE people")["rows"] == []
        assert any("about" in name for _, name in skipped(db))


@pytest.mark.sampled(1)
@pytest.mark.parametrize("route", ["config", "variable"])
def test_a_named_source_is_a_secret(home, server, new_source, route):
    url = new_source(SMALL + "GRANT SELECT ON t TO reader")
    config = {"profiles": [{"name": "one", "adminUrl": server.new_admin()}]}
    if route == "config":
        config["sources"] = {"staging": as_reader(url)}
    else:
        home.env["PGSANDBOX_SOURCE_STAGING_URL"] = as_reader(url)
    (home.path / "config.json").write_text(json.dumps(config))
    with home.mcp(env={"PGSANDBOX_CONFIG": home.path / "config.json"}, **kernel.readable()) as mcp:
        listed = mcp.ok("list_profiles")
        assert listed["sources"] == ["staging"] and MARKER not in json.dumps(listed)
        assert mcp.error("clone_database", source="prod")["code"] == "unknown_source"
        with stalled("pg_dump", home, url) as wait:
            call = mcp.begin("clone_database", source="staging")
            wait()
            assert_no_password_shows(mcp, [MARKER, "admin-secret"])
        envelope = mcp.finish(call)
        assert MARKER not in json.dumps(envelope)
        with Sandbox(mcp, envelope["result"]) as db:
            assert db.value("TABLE t") == 7
        if not SANITIZED:
            for pid in (mcp.process.pid, *mcp.workers("pgsb-front")):
                assert kernel.memory_holds(pid, pieces(MARKER)) == set()


def assert_no_password_shows(mcp, passwords):
    processes = descendants(mcp.process.pid)
    assert {"pg_dump", "pg_restore"} & set(processes.values())
    for pid, comm in processes.items():
        shown = Path(f"/proc/{pid}/cmdline").read_bytes()
        if IS_ROOT or comm.startswith("pg_"):
            shown += Path(f"/proc/{pid}/environ").read_bytes()
        assert not [each for each in passwords if each.encode() in shown], comm


def test_the_restore_shows_no_password_and_its_files_are_private(target, new_source):
    url = new_source(STALLS)
    with target.mcp(**kernel.readable()) as mcp, stalled("pg_restore", target, url) as wait:
        call = mcp.begin("clone_database", sourceDatabaseUrl=url)
        wait()
        (name, role), = target.admin(f"SELECT datname, usename FROM {SLEEPERS}")
        assert role == name + "_role"
        assert_no_password_shows(mcp, [Server.PASSWORD,
                                       urlsplit(target.record()["adminUrl"]).password])
        (pid,) = mcp.workers("pg_restore")
        assert b"PGPASSWORD" not in Path(f"/proc/{pid}/environ").read_bytes()
        held = [fd.stat() for fd in Path(f"/proc/{pid}/fd").iterdir()]
        assert {(each.st_nlink, each.st_mode & 0o077)
                for each in held if stat.S_ISREG(each.st_mode)} == {(0, 0)}
        mcp.cancel(call)
        wait_until(lambda: not sandboxes(target), "the sandbox is gone")


@pytest.mark.parametrize("arguments", [{}, {"source": "a", "sourceDatabaseUrl": "postgres:///b"}])
def test_exactly_one_source(mcp, arguments):
    error = mcp.error("clone_database", **arguments)
    assert error["category"] == "validation" and "sourceDatabaseUrl" in error["message"]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("option", ["passfile", "service", "sslkey", "pass%66ile"])
def test_a_caller_s_url_names_no_local_credential(target, new_source, option):
    error = failure(target, f"{new_source(SMALL)}?{option}={target.path.name.split()[-1]}")
    assert error["category"] == "validation" and option.replace("%66", "f") in error["message"]


@pytest.mark.parametrize("option", ["sslrootcert", "sslcrl"])
def test_a_caller_s_url_names_no_private_file(mcp, new_source, option, tmp_path):
    private = tmp_path / "private"
    private.touch(0o600)
    error = mcp.error("clone_database", sourceDatabaseUrl=f"{new_source(SMALL)}?{option}={private}")
    assert error["code"] == "invalid_arguments" and option in error["message"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("route", ["pgpass", "passfile"])
def test_only_a_named_source_gets_local_passwords(home, server, new_source, route):
    bare = new_source(SMALL).replace(":" + Server.PASSWORD, "")
    file = home.path / (".pgpass" if route == "pgpass" else "passwords")
    file.write_text(f"*:*:*:postgres:{Server.PASSWORD}\n")
    file.chmod(0o600)
    home.env.update(PGSANDBOX_ADMIN_DATABASE_URL=server.new_admin(),
                    PGSANDBOX_SOURCE_MINE_URL=bare,
                    PGPASSFILE=file if route == "passfile" else None)
    assert home.error("clone_database", sourceDatabaseUrl=bare)["code"] == "postgres_auth_failed"
    with Sandbox(home, home.ok("clone_database", source="mine")) as db:
        assert db.value("TABLE t") == 7


def test_the_admin_s_pgpassword_goes_to_no_source(home, server, new_source):
    bare = new_source(SMALL).replace(":" + Server.PASSWORD, "")
    home.env.update(PGSANDBOX_ADMIN_DATABASE_URL=server.new_admin(),
                    PGSANDBOX_SOURCE_MINE_URL=bare, PGPASSWORD=Server.PASSWORD)
    for arguments in ({"source": "mine"}, {"sourceDatabaseUrl": bare}):
        assert home.error("clone_database", **arguments)["code"] == "postgres_auth_failed"


def test_a_password_of_odd_characters(mcp, source_server, new_source):
    source_server.sql("CREATE ROLE odd LOGIN SUPERUSER PASSWORD %s", [" a:b\\c'd #é "])
    url = new_source(SMALL).replace("postgres:" + Server.PASSWORD,
                                    "odd:%20a%3Ab%5Cc%27d%20%23%C3%A9%20")
    with clone(mcp, url) as db:
        assert db.value("TABLE t") == 7


@pytest.mark.slow
def test_a_source_that_refuses(target, new_source):
    url = new_source(SMALL)
    assert failure(target, url.replace(Server.PASSWORD, MARKER))["code"] == "postgres_auth_failed"
    assert failure(target, url + "_not")["code"] == "postgres_connection_failed"
    error = failure(target, as_reader(url))
    assert error["code"] == "permission_denied" and "table t" in error["message"]
    assert (error["resolvedProfile"], error["resolvedPostgresVersion"]) == ("local", str(MAJOR))
    assert failure(target, f"postgresql://u:{MARKER}@[broken")["category"] == "validation"


@pytest.mark.slow
def test_a_failed_restore_gives_its_first_cause(target, new_source):
    error = failure(target, new_source(SMALL + f"""
        CREATE MATERIALIZED VIEW m AS SELECT 1 / (1 - ({ELSEWHERE})::int)"""))
    assert error["code"] == "restore_failed" and "division by zero" in error["message"]
    assert "deleted" in error["message"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("phase", ["pg_dump", "pg_restore"])
@pytest.mark.parametrize("ending", ["timeout", "cancel", "kill"])
def test_an_early_end_leaves_nothing(target, new_source, phase, ending):
    url, before = new_source(STALLS), files(target)
    with target.mcp() as mcp, stalled(phase, target, url) as wait:
        call = mcp.begin("clone_database", sourceDatabaseUrl=url,
                         timeoutSeconds=2 if ending == "timeout" else 600)
        if ending == "timeout":
            assert mcp.finish(call)["errors"][0]["code"] == "command_timeout"
            assert sandboxes(target) == [] and mcp.workers(phase) == []
        else:
            wait()
            assert mcp.ok("list_databases")["databases"] == []  # half a copy is no sandbox
            processes = descendants(mcp.process.pid)
            assert phase in processes.values()
        if ending == "cancel":
            mcp.cancel(call)
            wait_until(lambda: not sandboxes(target) and not mcp.workers(phase), "it is undone")
        elif ending == "kill":
            for pid in (mcp.process.pid, *(pid for pid, comm in processes.items()
                                           if comm.startswith("pgsb-"))):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            wait_until(lambda: not any(map(is_alive, processes)), "its processes have ended")
            wait_until(lambda: target.ok("cleanup_expired") and not sandboxes(target),
                       "the sandbox is swept")
    assert files(target) == before


@pytest.mark.slow
def test_a_slow_refresh_keeps_to_the_time_limit(target, new_source):
    url = new_source(f"CREATE MATERIALIZED VIEW m AS SELECT {SLEEP}")
    assert failure(target, url, timeoutSeconds=2)["code"] == "command_timeout"


@pytest.mark.slow
def test_progress_notifications(mcp, new_source):
    url = new_source(EVERY_KIND)
    for meta in ({"_meta": {"progressToken": "mine"}}, {}):
        call = mcp.begin_request("tools/call", {
            "name": "clone_database", "arguments": {"sourceDatabaseUrl": url}, **meta})
        notes = []
        while "id" not in (message := mcp.next_message()):
            assert message["method"] == "notifications/progress"
            notes.append(message["params"])
        mcp.unclaimed[call] = message
        with Sandbox(mcp, mcp.finish(call)["result"]):
            assert len(notes) >= 2 if meta else notes == []
        assert all(note["progressToken"] == "mine" and note["message"] for note in notes)
        assert [note["progress"] for note in notes] == sorted({note["progress"] for note in notes})


@pytest.mark.slow
def test_a_progress_line_only_on_a_terminal(shared_home, new_source):
    args = ("tool", "clone_database", "--input",
            json.dumps({"sourceDatabaseUrl": new_source(SMALL)}))
    master, slave = pty.openpty()
    with open(master, "rb", buffering=0) as terminal, shared_home.start(
            *args, stderr=slave, env={"TERM": "xterm"}) as process:
        os.close(slave)
        shown = b""
        with contextlib.suppress(OSError):  # EIO is how a pty ends
            while chunk := terminal.read(4096):
                shown += chunk
        with Sandbox(shared_home, json.load(process.stdout)["result"]):
            assert b"\r" in shown and b"restor" in shown.lower() and b"\n" not in shown
    done = shared_home.run(*args, check=True)
    with Sandbox(shared_home, json.loads(done.stdout)["result"]):
        assert done.stderr == ""


@pytest.mark.sampled(1)
@pytest.mark.parametrize("strings", ["on", "off"])
def test_text_that_looks_like_the_dump_s_own_survives(source_server, new_source, target, strings):
    header = "\\'\n--\n-- Name: x; Type: TABLE; Schema: public; Owner: o\n--\n"
    url = new_source(f"""CREATE SCHEMA "public x"; CREATE TABLE "public x".t AS SELECT 7 AS n;
        COMMENT ON TABLE "public x".t IS $${header}$$; COMMENT ON SCHEMA "public x" IS 'last'""")
    source_server.sql(f"ALTER DATABASE {urlsplit(url).path[1:]} "
                      f"SET standard_conforming_strings = {strings}")
    with clone(target, url) as db:
        assert skipped(db) == [] and db.value("SHOW standard_conforming_strings") == strings
        assert db.sql("""SELECT n, obj_description(tableoid) AS text FROM "public x".t""")[
            "rows"] == [{"n": 7, "text": header}]
