"""clone_database from a dump, into an ordinary sandbox."""
import gzip
import io
import json
import os
import subprocess
import tarfile
import zipfile

import pytest

from cases.copy import EVERY_KIND_ROWS, contents, skipped
from cases.dump import dump, load, refusal, saved
from cases.schema import EVERY_KIND
from support.harness import BIN_DIR, BUILD, IS_ROOT, MAJOR, Sandbox, query

pytestmark = pytest.mark.halved

OWNED = """
CREATE EXTENSION citext;
CREATE TABLE notes (id serial PRIMARY KEY, body citext);
INSERT INTO notes (body) VALUES (E'é\\nb'), ('\\.');
CREATE TABLE tags AS SELECT 'tag ' || n AS tag FROM generate_series(1, 3) n;
CREATE FUNCTION two_lines() RETURNS text LANGUAGE sql AS $$SELECT 'a
b'$$;
ALTER TABLE notes OWNER TO absent;
GRANT SELECT ON notes TO reader, PUBLIC;
"""
NOTES = [(1, "é\nb"), (2, "\\.")]


@pytest.fixture(scope="module")
def source(source_server):
    """Makes a database that lasts for the module, and returns its URL."""
    names = []

    def make(name, sql, options=""):
        source_server.sql(f'CREATE DATABASE "{name}" {options}')
        names.append(name)
        source_server.sql(sql, dbname=name, client_encoding="UTF8")
        return source_server.url(database=name.replace(" ", "%20"))
    yield make
    for name in names:
        source_server.sql(f'DROP DATABASE "{name}" WITH (FORCE)')


@pytest.fixture(scope="module")
def owned(source):
    return source("my notes", OWNED + """ALTER DATABASE "my notes" SET timezone = 'Asia/Tokyo';
                                         GRANT CONNECT ON DATABASE "my notes" TO reader""")


@pytest.fixture(scope="module")
def plain(owned):
    return dump(owned)


@pytest.fixture(scope="module")
def every_kind(source):
    return source("every_kind", EVERY_KIND + EVERY_KIND_ROWS
                  + "DROP PUBLICATION feed; ALTER POLICY visible ON users TO PUBLIC")


def check_notes(db):
    assert query(db.url(), "SELECT id, body::text FROM notes ORDER BY 1") == NOTES
    assert db.value("SELECT two_lines()") == "a\nb"


@pytest.mark.sampled(1)
@pytest.mark.parametrize("flags", ["-Fp", "-Fp -Z1", "-Fp --clean", "-Fp -C --inserts", "-Fc",
                                   "-Ft", "-Fd", "-Fp -cC --if-exists --quote-all-identifiers",
                                   "-Fp --use-set-session-authorization --disable-dollar-quoting"])
def test_every_kind_of_object_and_every_row(mcp, every_kind, tmp_path, flags):
    dump(every_kind, *flags.split(), "--file", tmp_path / "dump")
    with load(mcp, tmp_path / "dump") as db, mcp.sandbox() as twin:
        assert {kind for kind, _ in skipped(db)} <= {"owner", "grant"}
        assert contents(db.url()) == contents(every_kind)
        query(twin.url(), EVERY_KIND + """
            DROP PUBLICATION feed; ALTER POLICY visible ON users TO PUBLIC""")
        assert db.ok("schema_diff", baseDigest=twin.ok("schema_digest"))["changes"] == []


@pytest.mark.sampled(1)
@pytest.mark.parametrize("flags, name", [("-Fp", "plain"), ("-Fc", "custom"), ("-Ft", "tar"),
                                         ("-Fd", "directory")])
def test_owners_and_grants_are_listed_and_the_database_is_the_sandboxs(mcp, owned, tmp_path, flags,
                                                                       name):
    dump(owned, flags, "--create", "--file", tmp_path / "dump")
    with load(mcp, tmp_path / "dump") as db:
        check_notes(db)
        assert [db.created[key] for key in ("source", "dumpFormat", "dumpDatabase")] == [
            "dump", name, "my notes"]
        assert sorted(skipped(db)) == [("grant", "DATABASE my notes"), ("grant", "reader"),
                                       ("owner", "absent"), ("owner", "postgres")]
        assert db.value("SELECT has_table_privilege('public', 'notes', 'SELECT')") is True
        assert query(db.url(), "SHOW timezone") == [("Asia/Tokyo",)]
        assert db.value("INSERT INTO notes DEFAULT VALUES RETURNING id") == 3


@pytest.mark.sampled(2)
@pytest.mark.parametrize("change", [
    lambda text: text.replace(b"\n", b"\r\n"), lambda text: b"\xef\xbb\xbf" + text,
    lambda text: gzip.compress(text[:900]) + gzip.compress(text[900:]), bytes.rstrip,
    lambda text: text.replace(b"SET lock_timeout", b"SET transaction_timeout = 0;SET lock_timeout"),
], ids=["crlf", "bom", "gzip", "no last newline", "newer pg_dump"])
def test_a_file_as_people_save_it(mcp, plain, tmp_path, change):
    with load(mcp, saved(tmp_path, change(plain))) as db:
        check_notes(db)
        assert {kind for kind, _ in skipped(db)} == {"owner", "grant"}


def test_a_declared_encoding_is_followed(mcp, owned, tmp_path):
    latin = dump(owned, "--encoding=LATIN1")
    assert b"\xe9\\nb" in latin
    with load(mcp, saved(tmp_path, latin)) as db:
        check_notes(db)
    with load(mcp, saved(tmp_path, latin.decode("latin-1").encode("utf-8-sig"))) as db:
        check_notes(db)


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["-Fc", "--create"])
def test_the_locale_follows_the_dump(mcp, new_source, tmp_path, flags):
    url = new_source("CREATE TABLE t AS SELECT chr(233) AS c",
                     "TEMPLATE template0 ENCODING LATIN1 LC_COLLATE 'C' LC_CTYPE 'C'")
    with load(mcp, saved(tmp_path, dump(url, flags))) as db:
        assert (db.value("SHOW server_encoding"), db.value("TABLE t")) == ("LATIN1", "é")


def test_bytes_of_no_known_encoding_stay_as_they_are(mcp, tmp_path):
    script = b"SET client_encoding = 'SQL_ASCII'; CREATE TABLE t AS SELECT '\xe9' AS c;"
    with load(mcp, saved(tmp_path, script)) as db:
        assert db.value("SELECT ascii(c) FROM t") == 0xe9


@pytest.mark.sampled(1)
@pytest.mark.parametrize("flags, pack", [("-Fp", bytes), ("-Fc", bytes), ("-Ft", gzip.compress)])
def test_a_pipe(shared_home, owned, flags, pack):
    with shared_home.start("clone-database", "--dump-file", "-") as process:
        out, _ = process.communicate(pack(dump(owned, flags)))
    with Sandbox(shared_home, json.loads(out)["result"]) as db:
        check_notes(db)


@pytest.mark.slow
def test_a_fifo_whose_writer_comes_late(shared_home, plain, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with shared_home.start("clone-database", "--dump-file", tmp_path / "fifo") as process:
        (tmp_path / "fifo").write_bytes(plain)
        out, _ = process.communicate()
    with Sandbox(shared_home, json.loads(out)["result"]) as db:
        check_notes(db)


@pytest.mark.skipif(not IS_ROOT, reason="only root can read another user's closed directory")
def test_root_loads_another_users_directory(mcp, owned, tmp_path):
    dump(owned, "-Fd", "--file", tmp_path / "dump")
    subprocess.run(["chown", "-R", "daemon", tmp_path], check=True)
    with load(mcp, tmp_path / "dump") as db:
        check_notes(db)


def test_a_plain_dump_that_is_cut_anywhere_is_refused(mcp, plain, tmp_path):
    line_ends = [at + 1 for at, byte in enumerate(plain) if byte == ord("\n")]
    cuts = [plain.index(mark) for mark in (b"ALTER TABLE", b"tag 2", b"g 2", b"\\.\n\n\n", b"b'$$",
                                           b"dump complete", b" complete")]
    for cut in cuts + [at for at in line_ends if at < cuts[-1]][3::12]:
        error = refusal(mcp, saved(tmp_path, plain[:cut]))
        assert error["code"] == "invalid_dump" and "cut short" in error["message"], cut
    assert "cut short" in refusal(mcp, saved(tmp_path, plain[:cuts[0]] + plain))["message"]
    assert "cut short" in refusal(mcp, saved(tmp_path, gzip.compress(plain)[:-4]))["message"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("flags", ["-Fc -Z0", "-Ft"])
def test_an_archive_that_is_cut_is_refused(mcp, owned, tmp_path, flags):
    whole = dump(owned, *flags.split())
    for cut in (whole.index(b"PGDMP") + 20, whole.index(b"CREATE TABLE"), whole.index(b"tag 2")):
        error = refusal(mcp, saved(tmp_path, whole[:cut]))
        assert error["code"] == "invalid_dump" and "cut short" in error["message"], cut


def test_a_tables_file_that_is_cut_does_not_swallow_the_next_table(mcp, new_source, tmp_path):
    tables = "".join(f"CREATE TABLE t{n:02} AS SELECT 'of {n}.' AS c;" for n in range(17))
    dump(new_source(tables), "-Fd", "-Z0", "--file", tmp_path / "dump")
    next(path for path in (tmp_path / "dump").iterdir()
         if path.read_bytes().startswith(b"of 0.")).write_text("of 0.\n")
    assert "cut short" in refusal(mcp, tmp_path / "dump")["message"]


def packed(kind):
    out = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(out, "w") as archive:
            archive.writestr("dump.sql", "SELECT 1")
    else:
        with tarfile.open(fileobj=out, mode="w:gz") as archive:
            archive.addfile(tarfile.TarInfo("dump.sql"))
    return out.getvalue()


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"), ("-- nothing\n", "no SQL statement"), (packed("zip"), "zip"),
    (packed("tar"), "tar file that pg_dump did not write"), (b"\x28\xb5\x2f\xfd\0", "zstd"),
    ("SELECT 1".encode("utf-16"), "UTF-16"), ("SELECT 1".encode("utf-16-le"), "UTF-16"),
    ("-- MySQL dump 10.13\nCREATE TABLE `t` (n int);", "MySQL"), ("-- a\rSELECT 1;\r", "carriage"),
    ("version https://git-lfs.github.com/spec/v1\n", "LFS"), ("<!DOCTYPE html>", "HTML"),
    (" " * 3000 + "SELECT 'a\0b';", "NUL"), ("BEGIN; CREATE TABLE t ();", "transaction open"),
    ("CREATE TABLE t (n int); COPY t FROM stdin; SELECT 1;\n1\n\\.\n", "last statement"),
], ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "")
def test_what_is_no_whole_dump_names_its_cause(mcp, tmp_path, content, cause):
    error = refusal(mcp, saved(tmp_path, content))
    assert error["code"] == "invalid_dump" and cause in error["message"]


def test_a_script_written_by_hand(mcp, tmp_path):
    script = r"""\set ON_ERROR_STOP on
\c postgres
DROP DATABASE IF EXISTS shop; CREATE DATABASE shop;
\c shop;
\echo Loading
CREATE PROCEDURAL LANGUAGE plpgsql;
BEGIN;
CREATE ROLE app LOGIN PASSWORD 'x';
CREATE TABLE t (owner int);
ALTER TABLE t RENAME owner TO a;
ALTER TABLE t ADD b int DEFAULT 2, OWNER TO app;
CREATE POLICY mine ON t TO app USING (true);
COPY t (a) FROM stdin WITH (FORMAT csv); -- rows
1
\.
COMMIT;
SELECT * FROM t; COPY t TO stdout;
/* the last */ INSERT INTO t VALUES (3, 4)"""
    with load(mcp, saved(tmp_path, script)) as db:
        assert query(db.url(), "SELECT a, b FROM t") == [(1, 2), (3, 4)]
        assert skipped(db) == [("psql_command", "\\echo"), ("role", "app"), ("owner", "app"),
                               ("policy", "mine")]


@pytest.mark.sampled(4)
@pytest.mark.parametrize("mistake, state", [
    ("INSERT INTO typo VALUES (1)", "42P01"), ("CREATE VIEW v AS TABLE typo", "42P01"),
    ("CREATE INDEX ON t (typo)", "42703"), ("DROP TABLE typo", "42P01"), ("CREATE TABEL", "42601"),
    ("COPY t FROM stdin;\nx\n\\.\n", "22P02"), ("COPY t FROM '/dev/null'", "42501")])
def test_a_mistake_is_never_skipped(mcp, tmp_path, mistake, state):
    error = refusal(mcp, saved(tmp_path, f"CREATE TABLE t (n int);\n\n{mistake}"))
    assert (error["code"], error["sqlstate"]) == ("restore_failed", state)
    assert error["message"].startswith("line 3: ")


@pytest.mark.slow
def test_a_missing_encoding_or_schema_gets_its_hint(mcp, owned, tmp_path):
    assert "client_encoding" in refusal(mcp, saved(tmp_path, b"SELECT '\xe9'"))["hint"]
    assert "only rows" in refusal(mcp, saved(tmp_path, dump(owned, "--data-only")))["hint"]


def test_a_trigger_that_the_dump_turns_off_changes_no_row(mcp, tmp_path):
    schema = """CREATE TABLE t (n int PRIMARY KEY REFERENCES t);
                CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
                CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f();"""
    with load(mcp, saved(tmp_path, schema + """
            ALTER TABLE t DISABLE TRIGGER ALL; INSERT INTO t VALUES (1);
            ALTER TABLE t ENABLE TRIGGER ALL; INSERT INTO t VALUES (2)""")) as db:
        assert query(db.url(), "TABLE t") == [(1,)] and skipped(db) == []
    error = refusal(mcp, saved(tmp_path, schema + "SET session_replication_role = replica"))
    assert error["sqlstate"] == "42501" and "dedicated" in error["hint"]


@pytest.mark.slow
def test_progress_counts_the_bytes_loaded(mcp, tmp_path):
    saved(tmp_path, ("SELECT pg_sleep(0.5);" + " " * 1000000) * 2)
    call = mcp.begin_request("tools/call", {
        "name": "clone_database", "_meta": {"progressToken": 1},
        "arguments": {"repoPath": str(tmp_path), "dumpPath": "dump"}})
    notes = []
    while "id" not in (message := mcp.next_message()):
        notes.append(message["params"]["message"])
    mcp.unclaimed[call] = message
    with Sandbox(mcp, mcp.finish(call)["result"]):
        assert any(note.startswith("Loading the dump: 1.") for note in notes), notes


def test_functions_that_need_a_search_path_work(mcp, new_source, tmp_path):
    url = new_source("""
        CREATE FUNCTION inner_one(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 + 1';
        CREATE FUNCTION outer_one(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN inner_one($1); END';
        CREATE TABLE t (n int CHECK (outer_one(n) > 0)); INSERT INTO t VALUES (1);""" + """
        CREATE INDEX ON t (outer_one(n));
        CREATE MATERIALIZED VIEW m AS SELECT outer_one(n) FROM t""" * (MAJOR < 17))
    with load(mcp, saved(tmp_path, dump(url, "--no-owner"))) as db:
        assert contents(db.url()) == contents(url) and skipped(db) == []


def test_forced_row_security_hides_no_row_but_stays_in_a_schema(mcp, new_source, tmp_path):
    url = new_source("""CREATE TABLE t AS SELECT 1 AS n; CREATE POLICY p ON t USING (false);
                        ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                        CREATE MATERIALIZED VIEW m AS TABLE t""")
    with load(mcp, saved(tmp_path, dump(url, "--no-owner"))) as db:
        assert db.value("TABLE t") == db.value("TABLE m") == 1
        assert skipped(db) == [("forced_row_security", "t")]
    with load(mcp, saved(tmp_path, dump(url, "--schema-only"))) as db:
        assert db.value("SELECT relforcerowsecurity FROM pg_class WHERE relname = 't'") is True


@pytest.mark.sampled(1)
@pytest.mark.parametrize("flags", ["-Fp", "--inserts", "-Fc"])
def test_schema_only_leaves_out_the_rows(mcp, owned, tmp_path, flags):
    with load(mcp, saved(tmp_path, dump(owned, flags)), schemaOnly=True) as db:
        assert contents(db.url()) == []
        assert db.value("INSERT INTO notes DEFAULT VALUES RETURNING id") == 1


def test_inputs_that_do_not_go_with_a_dump_are_refused(mcp, shared_home, plain, tmp_path):
    path = saved(tmp_path, plain)
    for arguments in ({"excludeTableData": ["notes"]}, {"source": "staging"}):
        error = refusal(mcp, path, **arguments)
        assert error["code"] == "invalid_arguments" and [*arguments][0] in error["message"]
    assert "needs repoPath" in mcp.error("clone_database", dumpPath=str(path))["message"]
    for more in (["--dump-file", path], ["--dump-path", path]):
        envelope = shared_home.envelope("clone-database", "--dump-file", path, *more)
        assert envelope["errors"][0]["code"] == "invalid_arguments"


@pytest.mark.slow
def test_an_excluded_extension_takes_only_what_needs_it(mcp, new_source, tmp_path):
    url = new_source("""CREATE EXTENSION pg_trgm; CREATE TABLE t AS SELECT 'a' AS c;
                        CREATE INDEX fuzzy ON t USING gin (c gin_trgm_ops);
                        CREATE INDEX ON t (c)""")
    for flags in ("-Fp", "-Fc"):
        with load(mcp, saved(tmp_path, dump(url, flags)),
                  excludeSourceExtensions=["pg_trgm"]) as db:
            assert skipped(db) == [("owner", "postgres"), ("index", "fuzzy")]
            assert db.value("SELECT indexname FROM pg_indexes WHERE tablename = 't'") == "t_c_idx"


@pytest.mark.slow
def test_the_admin_installs_an_allowed_extension_from_a_pipe(server, home):
    config = saved(home.path, json.dumps({"profiles": [
        {"name": "own", "adminUrl": server.url(), "allowedExtensions": ["pg_buffercache"]}]}))
    script = """CREATE TABLE first (); CREATE SCHEMA "My tools";
                CREATE EXTENSION pg_buffercache WITH SCHEMA "My tools";
                COMMENT ON EXTENSION pg_buffercache IS 'x'; CREATE EXTENSION pageinspect;"""
    with home.mcp(env={"PGSANDBOX_CONFIG": config}) as mcp, Sandbox(mcp, home.envelope(
            "clone-database", "--dump-file", "-", stdin=script,
            env={"PGSANDBOX_CONFIG": config})["result"]) as db:
        assert db.value("""SELECT extnamespace::regnamespace::text FROM pg_extension
                           WHERE extname = 'pg_buffercache'""") == '"My tools"'
        assert skipped(db) == [("extension", "pageinspect")]


@pytest.mark.slow
def test_an_archives_tables_load_at_once(mcp, new_source, tmp_path):
    """Each table's check waits until the other's has begun, which one session could never do."""
    url = new_source("""
        CREATE FUNCTION meet(me int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
            IF current_database() ~ '^source_' THEN RETURN true; END IF;
            PERFORM nextval('public.arrived');
            WHILE (SELECT last_value FROM public.arrived) < 2 LOOP
                PERFORM pg_sleep(0.005);
            END LOOP;
            RETURN true;
        END $$;
        CREATE SEQUENCE arrived;
        CREATE TABLE a (n int CHECK (meet(n))); CREATE TABLE b (n int CHECK (meet(n)));
        INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)""")
    with load(mcp, saved(tmp_path, dump(url, "-Fc")), timeoutSeconds=30) as db:
        assert db.value("SELECT a.n + b.n FROM a, b") == 3


@pytest.mark.slow
def test_a_load_that_runs_out_of_time_leaves_nothing(mcp, tmp_path):
    error = refusal(mcp, saved(tmp_path, "SELECT pg_sleep(600)"), timeoutSeconds=1)
    assert error["code"] == "command_timeout"


@pytest.mark.slow
def test_a_dump_from_a_later_major_names_it(mcp, owned, plain, tmp_path):
    archive, ours = dump(owned, "-Fc"), f"{MAJOR}.".encode()
    at = archive.index(ours, archive.index(b"my notes"))
    error = refusal(mcp, saved(tmp_path, archive[:at] + b"77." + archive[at + 3:]))
    assert error["code"] == "restore_incompatible" and "postgresVersion 77" in error["hint"]
    later = plain.replace(b"database version " + ours, b"database version 77.")
    with load(mcp, saved(tmp_path, later)) as db:
        assert ("postgres_version", "77") in skipped(db)
    assert "postgresVersion 77" in refusal(mcp, saved(tmp_path, later + b"NEW SYNTAX"))["hint"]


@pytest.mark.slow
def test_the_major_follows_the_dump(home, tmp_path):
    other = 17 if MAJOR != 17 else 18
    programs = BUILD / "postgres" / str(other) / "bin"
    if not programs.exists():
        pytest.skip("`make test-interop` fetches the other majors")
    home.env[f"PGSANDBOX_POSTGRES_{other}_BIN_DIR"] = programs.resolve()
    home.env[f"PGSANDBOX_POSTGRES_{MAJOR}_BIN_DIR"] = BIN_DIR
    with home.sandbox(postgresVersion=other) as made:
        made.sql("CREATE TABLE t AS SELECT 7 AS n")
        for flags in ("-Fp", "-Fc"):
            content = subprocess.check_output([programs / "pg_dump", flags, made.url()])
            with load(home, saved(tmp_path, content)) as db:
                assert db.value("SHOW server_version").startswith(f"{other}.")
                assert db.value("TABLE t") == 7


def test_several_databases_take_a_dedicated_sandbox(mcp, source_server, tmp_path):
    cluster = dump(source_server.url(), "--globals-only", program="pg_dumpall")
    for content in (cluster, "\\c a\nCREATE TABLE t ();\n\\c b\nDROP TABLE t;"):
        error = refusal(mcp, saved(tmp_path, content))
        assert error["code"] == "invalid_arguments" and "dedicated" in error["hint"]


@pytest.mark.slow
def test_run_sql_points_to_dump_path(db, shared_home, owned, plain, tmp_path):
    for sql in (plain.decode(), dump(owned, "--create").decode(), "SELECT 1;" + " " * (8 << 20)):
        assert "dumpPath" in db.sql_error(sql)["hint"]
    assert "dumpPath" not in db.sql_error("SELECT typo")["hint"]
    envelope = shared_home.envelope("run-sql", "--database-id", db.id, "--sql-file",
                                    saved(tmp_path, dump(owned, "-Fc")))
    assert "--dump-file" in envelope["errors"][0]["hint"]
