"""slow_queries, table_bloat and index_suggestions."""
import contextlib
import json
import shutil

import psycopg2
import pytest

from cases.insight import (check_bloat_of_a_copy, check_index_suggestions, check_slow_queries,
                           check_table_bloat, of_kind, view_in)
from support.harness import MAJOR, Server, on_terminal, query, wait_until

pytestmark = pytest.mark.halved

STATEMENTS = ["pg_stat_statements"]


@pytest.mark.sampled(1)
def test_index_suggestions_and_their_sql(client):
    with client.sandbox() as box:
        check_index_suggestions(box)


def test_table_bloat(client):
    with client.sandbox() as box:
        check_table_bloat(box)


def test_a_fork_is_not_judged_by_its_own_few_changes(mcp, db):
    check_bloat_of_a_copy(mcp, db)


@pytest.mark.sampled(1)
def test_slow_queries(client, shared_home):
    # Other tests fill the server's table, and it then drops statements that ran only once.
    with client.sandbox(extensions=STATEMENTS) as earlier:
        shared_home.admin(f"SELECT {view_in(earlier)}_reset()", dbname=earlier.name)
    with client.sandbox(extensions=STATEMENTS) as box, client.sandbox() as other:
        check_slow_queries(box, other)


def test_a_scan_of_one_partition_counts_as_use(db):
    db.sql("CREATE TABLE t (id int, a int) PARTITION BY LIST (id); CREATE INDEX by_a ON t (a);"
           "CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);"
           "CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)")
    envelope = db.call("index_suggestions")
    assert [each["index"] for each in envelope["result"]["suggestions"]] == ["by_a"]
    assert "may not have been needed yet" in envelope["warnings"][0]
    query(db.url(), "SET enable_seqscan = off; SELECT * FROM t2 WHERE a = 1")
    wait_until(lambda: not db.ok("index_suggestions")["suggestions"], "the scan is counted")


def test_a_duplicate_that_a_foreign_key_relies_on_gets_no_sql(db):
    db.sql("CREATE TABLE t (id int); CREATE UNIQUE INDEX early ON t (id);"
           "CREATE TABLE u (id int PRIMARY KEY REFERENCES t (id));"
           "ALTER TABLE t ADD PRIMARY KEY (id)")
    (found,) = db.ok("index_suggestions")["suggestions"]
    assert (found["index"], found["duplicateOf"], found["sql"]) == ("early", "t_pkey", None)


def test_an_incomplete_index_is_not_rebuilt_at_the_cost_of_a_replica_identity(db):
    db.sql("CREATE TABLE t (id int NOT NULL) PARTITION BY LIST (id);"
           "CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);"
           "CREATE TABLE t2 PARTITION OF t DEFAULT;"
           "CREATE UNIQUE INDEX whole ON ONLY t (id); CREATE UNIQUE INDEX part ON t1 (id);"
           "ALTER INDEX whole ATTACH PARTITION part;"
           "ALTER TABLE t1 REPLICA IDENTITY USING INDEX part")
    (found,) = db.ok("index_suggestions")["suggestions"]
    assert (found["index"], found["sql"]) == ("whole", None) and "ATTACH" in found["reason"]


def test_an_index_that_is_being_built_is_left_alone(mcp, db):
    db.sql("CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE t (a int REFERENCES parent)")
    with contextlib.closing(psycopg2.connect(db.url())) as writer:
        writer.cursor().execute("INSERT INTO t VALUES (NULL)")
        build = mcp.begin("run_sql", databaseId=db.id, sql="CREATE INDEX CONCURRENTLY ON t (a)")
        wait_until(lambda: of_kind(db.ok("index_suggestions"), "invalid_index"), "it shows")
        found = db.ok("index_suggestions")["suggestions"]
    assert [(each["kind"], each["sql"]) for each in found] == [
        ("invalid_index", None), ("unindexed_foreign_key", None)]
    assert mcp.finish(build)["ok"]
    assert not of_kind(db.ok("index_suggestions"), "invalid_index")


def test_rows_older_than_the_counters_are_not_judged(shared_home, db):
    url = db.url()
    query(url, "CREATE TABLE t WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 99) n")
    wait_until(lambda: db.ok("table_bloat")["tables"][0]["liveRows"], "the rows are counted")
    shared_home.admin("SELECT pg_stat_reset()", dbname=db.name)
    query(url, "UPDATE t SET n = 0 WHERE n = 1")
    wait_until(lambda: db.ok("table_bloat")["tables"][0]["deadRows"], "the update is counted")
    envelope = db.call("table_bloat")
    (table,) = envelope["result"]["tables"]
    assert (table["liveRows"], table["deadPercent"], table["bloated"]) == (None, None, None)
    assert "ANALYZE" in envelope["warnings"][0] and "1 unknown" in envelope["summary"]
    statistics = envelope["result"]["statistics"]
    assert statistics["basis"] == "reset" and statistics["since"] == statistics["resetAt"]
    query(url, "ANALYZE t")
    wait_until(lambda: db.ok("table_bloat")["tables"][0]["bloated"] is False, "it is judged")


def test_without_track_counts_nothing_is_called_unused_or_clean(shared_home, db):
    db.sql("CREATE TABLE t (a int); CREATE INDEX ON t (a)")
    shared_home.admin(f'ALTER DATABASE "{db.name}" SET track_counts = off')
    indexes, bloat = db.call("index_suggestions"), db.call("table_bloat")
    assert indexes["result"]["suggestions"] == [] and indexes["result"]["counts"]["unused"] is None
    assert bloat["result"]["tables"][0]["bloated"] is None
    assert all("track_counts is off" in each["warnings"][0] for each in (indexes, bloat))


def test_strings_bodies_and_comments_are_redacted(mcp):
    shown = {
        r"CREATE TABLE a (t text DEFAULT E'it\'s hunter2', n int)":
            "CREATE TABLE a (t text DEFAULT '****', n int)",
        "DO $é$ DECLARE k text := $$hunter2$$; BEGIN END $é$": "DO '****'",
        "DO 'BEGIN PERFORM ''hunter2''; END' LANGUAGE plpgsql": "DO '****' LANGUAGE plpgsql",
        "COMMENT ON TABLE a IS 'hunter2'": "COMMENT ON TABLE a IS '****'",
        "SELECT /* it's /* nested */ hunter2 */ 1 FROM a": "SELECT /* **** */ $1 FROM a",
        "SELECT n -- key: hunter2\nFROM a": "SELECT n /* **** */\nFROM a",
        "COMMENT ON COLUMN a.t IS E'a'\n'b\\' hunter2'": "COMMENT ON COLUMN a.t IS '****'\n'****'",
        "ALTER ROLE CURRENT_USER RESET ALL": None,
        'SELECT t AS "it\'s -- kept", n AS a$b$ FROM a WHERE t = $$hunter2$$':
            'SELECT t AS "it\'s -- kept", n AS a$b$ FROM a WHERE t = $1',
    }
    with mcp.sandbox(extensions=STATEMENTS) as box:
        for sql in shown:
            query(box.url(), sql)
        queries = box.ok("slow_queries", limit=100)["queries"]
    assert "hunter2" not in json.dumps(queries)
    assert {each["query"]: each["queryRedacted"] for each in queries} == {
        text or sql: "****" in (text or sql) for sql, text in shown.items()}


def test_a_long_text_is_cut_after_it_is_redacted(mcp):
    with mcp.sandbox(extensions=STATEMENTS) as box:
        query(box.url(), f"SELECT /* {'x' * 3000} */ now()")
        query(box.url(), "SELECT " + ", ".join(f"now() AS é{n}" for n in range(300)))
        short, long = sorted(box.ok("slow_queries")["queries"], key=lambda each: len(each["query"]))
    assert (short["query"], short["queryTruncated"]) == ("SELECT /* **** */ now()", False)
    assert (len(long["query"]), long["queryTruncated"]) == (2000, True)


@pytest.mark.slow
def test_pages_of_suggestions_and_tables(db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t); CREATE TABLE u ();" + "".join(
        f"CREATE INDEX i{n} ON t (id) WHERE id = {n};" for n in range(260)))
    first = db.ok("index_suggestions", limit=250)
    rest = db.ok("index_suggestions", limit=250, offset=first["nextOffset"])
    assert (first["truncated"], rest["truncated"], rest["nextOffset"]) == (True, False, None)
    assert sorted(str(each["index"]) for each in first["suggestions"] + rest["suggestions"]
                  ) == sorted(["None", *(f"i{n}" for n in range(260))])
    beyond = db.ok("index_suggestions", offset=999)
    assert beyond["suggestions"] == [] and beyond["counts"] == rest["counts"] == first["counts"]
    assert [[each["table"] for each in db.ok("table_bloat", limit=1, offset=offset)["tables"]]
            for offset in range(3)] == [["t"], ["u"], []]


def test_a_sandbox_cannot_read_the_admins_or_its_neighbours_statements(shared_home, mcp, db):
    db.sql("CREATE TABLE neighbour ()")
    with mcp.sandbox(extensions=STATEMENTS) as box:
        telling = f"SELECT count(*) FROM {view_in(box)} WHERE query ~ 'SCRAM-SH[A]|neighbou[r]'"
        assert shared_home.admin(telling, dbname=box.name)[0][0] > 0
        assert query(box.url(), telling) == [(0,)]


def test_the_hint_for_a_missing_extension_works(mcp, db):
    error = db.error("slow_queries")
    assert error["code"] == "extension_not_installed" and "fork_database" in error["hint"]
    fork = db.ok("fork_database", extensions=STATEMENTS)["databaseId"]
    try:
        mcp.ok("run_sql", databaseId=fork, sql="SELECT now()")
        assert [each["query"] for each in mcp.ok("slow_queries", databaseId=fork)["queries"]
                ] == ["SELECT now()"]
    finally:
        mcp.ok("delete_database", databaseId=fork)


@pytest.mark.slow
def test_a_sandbox_that_was_reset_has_run_nothing(mcp):
    with mcp.sandbox(extensions=STATEMENTS) as box:
        box.sql("CREATE TABLE t AS SELECT 1 AS n")
        box.ok("create_template_from_sandbox", templateName=box.name)
        try:
            for how in ({"templateName": box.name}, {"empty": True}):
                box.ok("reset_database", **how)
                assert box.ok("slow_queries")["queries"] == []
        finally:
            mcp.ok("delete_template", templateName=box.name)


@pytest.mark.parametrize("tool, arguments, code", [
    ("slow_queries", {"limit": 0}, "invalid_arguments"),
    ("slow_queries", {"orderBy": "1; SELECT"}, "invalid_arguments"),
    ("table_bloat", {"schema": "Public"}, "undefined_schema"),
    ("index_suggestions", {"schema": "'"}, "undefined_schema"),
])
def test_bad_input(db, tool, arguments, code):
    assert db.error(tool, **arguments)["code"] == code


def test_terminal_views(shared_home, mcp):
    with mcp.sandbox(extensions=STATEMENTS) as box:
        box.sql('CREATE TABLE "t\033[2J" (a int); CREATE INDEX idle ON "t\033[2J" (a)')
        for command, expected in (("slow-queries", "MEAN MS"), ("table-bloat", "DEAD %"),
                                  ("index-suggestions", "\nDROP INDEX CONCURRENTLY public.idle;")):
            status, shown = on_terminal(shared_home, command, "--database-id", box.id)
            assert status == 0 and expected in shown and "no older than the sandbox" in shown
            assert "\033[2J" not in shown


@pytest.fixture(scope="module")
def staging():
    """A server that preloads the library, with a role that has no privileges."""
    with Server(["shared_preload_libraries=pg_stat_statements"]) as made:
        made.sql("CREATE ROLE reader LOGIN PASSWORD 'hunter2'")
        yield made


def as_source(home, server, database):
    """Makes the database, and names it as the source "staging"."""
    server.sql(f"CREATE DATABASE {database}")
    home.env["PGSANDBOX_SOURCE_STAGING_URL"] = server.url("reader", "hunter2", database)
    return lambda sql: server.sql(sql, dbname=database)


def test_statements_of_a_source(home, staging):
    admin = as_source(home, staging, "statements")
    error = home.error("slow_queries", source="staging")
    assert error["code"] == "extension_not_installed" and "CREATE EXTENSION" in error["hint"]

    # Before 1.8 the columns of times had other names, and there was no record of a reset.
    admin('CREATE SCHEMA "Odd ""one"; CREATE EXTENSION pg_stat_statements '
          """SCHEMA "Odd ""one" VERSION '1.7'""")
    assert home.error("slow_queries", source="staging")["code"] == "permission_denied"
    admin('GRANT USAGE ON SCHEMA "Odd ""one" TO reader')
    admin("ALTER ROLE reader PASSWORD 'hunter2'")
    admin("ALTER DATABASE statements SET app.key TO hunter2")
    admin("SELECT pg_sleep(0.02)")
    envelope = home.call("slow_queries", source="staging", limit=100)
    old = envelope["result"]
    assert old["source"] == "staging" and old["hiddenCount"] >= 5
    assert "pg_read_all_stats" in str(envelope["warnings"]) and "is unknown" in envelope["summary"]
    assert [old["statistics"][key] for key in ("basis", "since", "ageSeconds", "evictions")
            ] == ["unknown", None, None, None]
    assert max(each["totalMs"] for each in old["queries"] if each["queryHidden"]) >= 20

    admin("ALTER EXTENSION pg_stat_statements UPDATE; GRANT pg_read_all_stats TO reader")
    try:
        with home.mcp() as mcp:
            new = mcp.ok("slow_queries", source="staging", limit=100)
    finally:
        admin("REVOKE pg_read_all_stats FROM reader")
    assert new["hiddenCount"] == 0 and "hunter2" not in str(new)
    assert "ALTER ROLE reader PASSWORD '****'" in [each["query"] for each in new["queries"]]
    assert new["statistics"]["basis"] == ("reset" if MAJOR >= 14 else "unknown")
    assert not home.state.joinpath("local-postgres.json").exists()


@pytest.mark.slow
def test_tables_of_a_source_that_its_role_cannot_read(home, staging):
    admin = as_source(home, staging, "tables")
    admin("CREATE SCHEMA s; CREATE TABLE s.t WITH (autovacuum_enabled = off) AS "
          "SELECT generate_series(1, 10) n; DELETE FROM s.t WHERE n > 5; CREATE INDEX i ON s.t (n)")
    with home.mcp() as mcp:
        wait_until(lambda: mcp.ok("table_bloat", source="staging")["bloatedCount"], "it is counted")
        admin("SELECT pg_stat_reset()")
        result = wait_until(
            lambda: (found := mcp.ok("index_suggestions", source="staging"))["statistics"]["since"]
            and found, "the reset shows")
        assert [each["sql"] for each in result["suggestions"]] == ["DROP INDEX CONCURRENTLY s.i"]
        assert "last reset" in result["statistics"]["age"]

        with contextlib.closing(psycopg2.connect(staging.url(database="tables"))) as locker:
            locker.cursor().execute("LOCK s.t")
            (table,) = mcp.ok("table_bloat", source="staging")["tables"]
        assert (table["table"], table["tableBytes"]) == ("t", None)


@pytest.mark.slow
def test_a_standby_that_does_not_preload(home):
    with Server() as server:
        server.sql("CREATE ROLE reader LOGIN PASSWORD 'hunter2'")
        as_source(home, server, "copy")("CREATE EXTENSION pg_stat_statements;"
                                        "CREATE TABLE t (a int); CREATE INDEX ON t (a)")
        server.stop()
        (server.data / "standby.signal").touch()
        shutil.chown(server.data / "standby.signal", server.data.owner())
        server.start(server.port)
        error = home.error("slow_queries", source="staging")
        indexes = home.call("index_suggestions", source="staging")
        bloat = home.call("table_bloat", source="staging")
    assert error["code"] == "extension_setup_required" and "preload" in error["hint"]
    assert indexes["result"]["counts"]["unused"] is None and bloat["result"]["unknownCount"] == 1
    for each in (indexes, bloat):
        assert each["result"]["statistics"]["standby"] and "standby" in each["warnings"][0]
