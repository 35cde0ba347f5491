"""check_migration with generated rows, and judged by a source."""
import json

import psycopg2
import pytest

from cases.shop import LOCK_2S, ROUTES, check, codes
from support.confinement import checkout, plant
from support.harness import BUILD, MAJOR, query
from support.marker import MARKER

SECRET = "hunter2"
SCHEMA = '''
CREATE TABLE teams (id int PRIMARY KEY);
CREATE TABLE users (id int PRIMARY KEY, email text, name text, team int, age int, zip text,
                    price numeric, mood text, gone date, phone text);
CREATE TABLE "Odd.One" ("it's" int);
CREATE TABLE events (id int, kind int) PARTITION BY RANGE (id);
CREATE TABLE events_all PARTITION OF events DEFAULT;
CREATE TABLE guarded (id int, owner text);
CREATE TABLE unused (id int PRIMARY KEY);
CREATE TABLE schema_migrations (version int);
'''
# Rows that meet every constraint below.
SEED = '''
INSERT INTO teams VALUES (1), (2);
INSERT INTO users SELECT n, n, n, n, 30, n, n, 'ok', NULL, n FROM generate_series(1, 2) n;
INSERT INTO "Odd.One" VALUES (1), (2);
INSERT INTO events VALUES (1, 1), (2, 2);
'''
PRODUCTION = f'''
INSERT INTO teams VALUES (1), (2);
INSERT INTO users
    SELECT n, CASE WHEN n > 312 THEN n END, greatest(n, 4),
           CASE WHEN n <= 5 THEN 9 WHEN n > 9 THEN 1 END,
           CASE WHEN n <= 6 THEN -40000 ELSE 30 END, CASE WHEN n <= 7 THEN '{SECRET}' ELSE '1' END,
           CASE WHEN n <= 8 THEN 99.995 ELSE 99.994 END, CASE WHEN n <= 9 THEN 'bad' ELSE 'ok' END,
           CASE WHEN n = 1 THEN current_date END, n
    FROM generate_series(1, 20000) n;
INSERT INTO "Odd.One" VALUES (NULL), (1);
INSERT INTO events VALUES (1, NULL), (2, NULL), (3, 3);
INSERT INTO guarded VALUES (1, NULL);
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
'''
ONLY_IN_BASE = "CREATE TABLE fresh (id int); ALTER TABLE teams ADD motto text DEFAULT 'go';"
USERS = "ALTER TABLE users "
# Each statement, the rows of production that fail it, and whether a masked source tells.
CONSTRAINTS = [
    (USERS + "ALTER email SET NOT NULL", 312, True),
    (USERS + "ALTER phone SET NOT NULL", 0, True),
    (USERS + "ADD CHECK (team IS NOT NULL OR gone IS NULL AND email IS NOT NULL)", 4, True),
    (USERS + "ADD UNIQUE (name)", 4, True),
    ("CREATE UNIQUE INDEX ON users (name) WHERE gone IS NULL", 3, True),
    ("CREATE UNIQUE INDEX ON users (email)", 0, True),
    ("CREATE UNIQUE INDEX ON users (lower(name))", 4, False),
    (USERS + "ADD FOREIGN KEY (team) REFERENCES teams", 5, False),
    (USERS + "ADD CHECK (id > 10 OR mood = 'ok')", 9, False),
    (USERS + "ALTER age TYPE smallint", 6, False),
    (USERS + "ALTER zip TYPE varchar(5)", 7, False),
    (USERS + "ALTER price TYPE numeric(4, 2)", 8, False),
    ('ALTER TABLE "Odd.One" ALTER "it\'s" SET NOT NULL', 1, True),
    ("ALTER TABLE events ALTER kind SET NOT NULL", 2, True),
]


@pytest.fixture(scope="module")
def prod(source_server):
    source_server.sql("CREATE DATABASE judged")
    source_server.sql(SCHEMA + PRODUCTION, dbname="judged")
    yield source_server.url("reader", MARKER, "judged")
    source_server.sql("DROP DATABASE judged WITH (FORCE)")


@pytest.fixture(scope="module")
def sources(prod, tmp_path_factory):
    """The environment that names production, with a mask and without."""
    path = tmp_path_factory.mktemp("sources") / "config.json"
    path.write_text(json.dumps({"sources": {"prod": prod, "masked": {"url": prod, "mask": {}}}}))
    return {"PGSANDBOX_CONFIG": path}


@pytest.fixture(scope="module")
def agent(shared_home, sources):
    with shared_home.mcp(env=sources) as client:
        yield client


@pytest.fixture(scope="module")
def empty(agent):
    with agent.sandbox() as box:
        box.sql(SCHEMA + ONLY_IN_BASE)
        yield box


@pytest.fixture(scope="module")
def seeded(agent):
    with agent.sandbox() as box:
        box.sql(SCHEMA + SEED + ONLY_IN_BASE)
        yield box


def found(result, code="depends_on_data"):
    return [{**first, **each} for first in result["findings"] if first["code"] == code
            for each in [first, *first.get("related", [])]]


def uncounted(result):
    return [each for each in result["notChecked"] if each["code"] == "not_counted"]


def outcomes(result):
    return [(each["severity"], each.get("count")) for each in found(result)]


@pytest.mark.parametrize("route", [ROUTES[0], pytest.param(ROUTES[1], marks=pytest.mark.slow)])
def test_a_failure_on_generated_rows_is_a_warning_and_the_rest_is_judged(
        empty, prod, migration, route):
    result = check(empty, **migration(route, LOCK_2S + USERS + "ALTER email SET NOT NULL; " +
                                      USERS + "DROP phone; DELETE FROM events"))
    (warning,) = found(result)
    assert (warning["severity"], warning["table"]) == ("warning", "public.users")
    assert query(prod, warning["countSql"]) == [(312,)]
    assert not found(result, "migration_failed")
    assert {(each["table"], each["count"], each.get("generatedRows", False))
            for each in found(result, "data_loss")} == {
        ("public.users", None, False), ("public.events_all", 100, True)}
    assert not {"empty_table", "not_reached"} & set(codes(result["notChecked"]))
    assert query(empty.url(), "SELECT count(*) FROM events") == [(0,)]


@pytest.mark.slow
def test_a_failure_without_them_stays_one(empty, seeded):
    for box, sql in [(empty, "SELECT 1 / 0 FROM users UNION SELECT 1 / 0"),
                     (seeded, USERS + "ALTER gone SET NOT NULL")]:
        assert codes(check(box, sql=LOCK_2S + sql)["findings"]) == ["migration_failed"]
    result = check(empty, sql=LOCK_2S + USERS + "ALTER email SET NOT NULL; TABLE missing")
    assert [(each["code"], each["statementIndex"]) for each in result["findings"]
            if each["code"] != "blocking_scan"] == [("migration_failed", 3), ("depends_on_data", 2)]


@pytest.mark.slow
def test_what_is_not_filled(agent):
    with agent.sandbox() as box:
        box.sql("CREATE TABLE schema_migrations (v int); CREATE TABLE steps (v int);"
                "CREATE TABLE one (v int); INSERT INTO one VALUES (1);"
                "CREATE TABLE never (v int NOT NULL CHECK (v < 0 AND v > 0))")
        result = check(box, bookkeepingTables=["steps"], sql=LOCK_2S + (
            "SELECT 1 / (count(*) = 1)::int FROM (TABLE schema_migrations UNION ALL TABLE steps "
            "UNION ALL TABLE one) t; TRUNCATE never"))
        assert result["findings"] == []
        assert [(each["table"], each["preventsPass"]) for each in result["notChecked"]
                if each["code"] == "empty_table"] == [("public.never", True)]


@pytest.mark.slow
def test_among_many_tables_those_that_the_migration_reaches_are_filled(agent):
    with agent.sandbox() as box:
        box.sql("".join(f"CREATE TABLE spare{n} (id int);" for n in range(50)) +
                "CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child "
                "(id int PRIMARY KEY, owner int NOT NULL REFERENCES parent ON DELETE CASCADE)")
        for sql, tables in [("DELETE FROM child", ["child"]),
                            ("DELETE FROM parent", ["child", "parent"])]:
            result = check(box, sql=sql)
            assert sorted((each["table"], each["count"]) for each in found(result, "data_loss")) \
                == [(f"public.{table}", 100) for table in tables]
            assert codes(result["notChecked"]) == ["rollback"]


@pytest.mark.parametrize("source", ["prod", "masked"])
def test_the_rows_that_would_fail_are_counted(seeded, prod, source):
    result = check(seeded, source=source, sql="; ".join(sql for sql, _, _ in CONSTRAINTS))
    errors = found(result)
    assert {each["severity"] for each in errors} == {"error"}
    assert sorted(each["count"] for each in errors) == sorted(
        count for _, count, told in CONSTRAINTS if count and (told or source == "prod"))
    for each in errors:
        assert query(prod, each["countSql"]) == [(each["count"],)]
    assert any(each["message"] == "Would fail: 312 rows of public.users have a NULL email." and
               each["statementIndex"] == 1 for each in errors)
    refused = [sql for sql, _, told in CONSTRAINTS if source == "masked" and not told]
    assert [each["preventsPass"] for each in uncounted(result)] == [True] * len(refused)


@pytest.mark.slow
def test_conversions_are_tried_and_no_value_is_shown(seeded, prod):
    result = check(seeded, source="prod", sql=(
        "CREATE TYPE mood AS ENUM ('ok');" + USERS + "ALTER mood TYPE mood USING mood::mood;" +
        USERS + "ALTER zip TYPE int USING zip::int;" +
        USERS + "ALTER name TYPE int USING nullif(name, '')::int;" +
        USERS + "ALTER age TYPE smallint USING greatest(age, 0);" + USERS + "ALTER id TYPE bigint"))
    assert {each["statementIndex"]: each["count"] for each in found(result)} == {
        2: 9, 3: 7 if MAJOR >= 16 else None}
    assert not uncounted(result) and SECRET not in json.dumps(result)


@pytest.mark.sampled(2)
@pytest.mark.parametrize("sql, expected", [
    (USERS + "ALTER email SET NOT NULL", [("error", 312)]),
    (USERS + "ALTER phone SET NOT NULL", []),
    (USERS + "ADD level int NOT NULL", [("error", 20000)]),
    (USERS + "ADD level int NOT NULL DEFAULT 0;" + USERS + "ALTER level DROP DEFAULT", []),
    (USERS + "ADD level int UNIQUE REFERENCES teams", []),
    (USERS + "ADD site int DEFAULT 1, ADD UNIQUE (site, name)", [("error", 4)]),
    (USERS + "ADD fax text, ADD CHECK (num_nonnulls(email, fax) = 1)", [("error", 312)]),
    (USERS + "RENAME email TO mail;" + USERS + "ALTER mail SET NOT NULL", [("error", 312)]),
    ("UPDATE users SET email = '' WHERE email IS NULL;" + USERS + "ALTER email SET NOT NULL",
     [("note", 312)]),
    ("UPDATE users SET email = '' WHERE id < 0;" + USERS + "ALTER email SET NOT NULL",
     [("warning", 312)]),
    (USERS + "ADD CHECK (age IS DISTINCT FROM -40000)", [("error", 6)]),
    ("ALTER TABLE teams ALTER id TYPE bigint", []),
    ("CREATE TABLE tops (id int NOT NULL, motto text) PARTITION BY RANGE (id);"
     "ALTER TABLE tops ATTACH PARTITION teams FOR VALUES FROM (2) TO (9)", [("error", 1)]),
    ("INSERT INTO unused VALUES (1)", []),
    ("INSERT INTO teams VALUES (1)", [("warning", None)]),
])
def test_the_source_decides_what_generated_rows_cannot(empty, sql, expected):
    result = check(empty, source="prod", sql=LOCK_2S + sql)
    assert outcomes(result) == expected
    assert not found(result, "migration_failed") and not uncounted(result)


@pytest.mark.slow
def test_a_check_that_is_not_valid_is_judged_by_production(empty):
    result = check(empty, source="prod", sql=(
        USERS + "ADD CONSTRAINT a CHECK (age <> -40000) NOT VALID;" +
        USERS + "ADD CONSTRAINT b CHECK (phone IS NOT NULL) NOT VALID"))
    assert [(each["statementIndex"], each["count"])
            for each in found(result, "breaks_running_code")] == [(1, 6)]
    assert not found(result)


@pytest.mark.slow
def test_generated_rows_that_pass_give_a_note(empty, prod):
    result = check(empty, sql=LOCK_2S + USERS + "ADD CHECK (age IS DISTINCT FROM -40000)")
    (note,) = found(result)
    assert note["severity"] == "note" and query(prod, note["countSql"]) == [(6,)]


@pytest.mark.slow
def test_what_cannot_be_counted_is_a_gap(empty, source_server):
    result = check(empty, source="prod", sql=(
        "ALTER TABLE fresh ADD CHECK (id <> -1); ALTER TABLE teams ADD CHECK (motto <> '');"
        "ALTER TABLE guarded ALTER owner SET NOT NULL"))
    assert {each["table"]: (each["preventsPass"], each["message"].split(": ")[-1])
            for each in uncounted(result)} == {
        "public.fresh": (False, "it has no table public.fresh."),
        "public.teams": (False, "its public.teams has no column motto."),
        "public.guarded": (True, "its role lacks a privilege, or row security hides rows from it.")}
    assert ("warning", None) in outcomes(result)
    holder = psycopg2.connect(source_server.url(database="judged"))
    try:
        holder.cursor().execute("LOCK users")
        result = check(empty, source="prod", timeoutSeconds=2,
                       sql=USERS + "ALTER email SET NOT NULL")
    finally:
        holder.close()
    assert outcomes(result) == [("warning", None)] and len(uncounted(result)) == 2
    assert empty.error("check_migration", source="nope", sql="SELECT")["code"] == "unknown_source"


@pytest.mark.slow
def test_a_backfill_in_an_earlier_file_counts(agent, tmp_path):
    plant(tmp_path / "db/1_start.sql", SCHEMA.replace("schema_migrations", "versions"))
    plant(tmp_path / ".pgsandbox/project.json", '{"migrationPaths": ["db"]}')
    checkout(tmp_path)
    plant(tmp_path / "db/2_kind.sql", "ALTER TABLE events ALTER kind SET NOT NULL")
    plant(tmp_path / "db/3_fill.sql", "UPDATE users SET email = '' WHERE email IS NULL")
    plant(tmp_path / "db/4_email.sql", "\n" + USERS + "ALTER email SET NOT NULL")
    result = agent.ok("check_migration", repoPath=str(tmp_path), base="HEAD", source="prod",
                      failOn="never")
    assert [(each["severity"], each["count"], each["file"], each["line"])
            for each in found(result)] == [("error", 2, "db/2_kind.sql", 1),
                                           ("note", 312, "db/4_email.sql", 2)]


def test_blocking_work_is_weighed_by_size(seeded, prod):
    result = check(seeded, source="prod", transaction=False, sql=LOCK_2S + (
        "CREATE INDEX ON users (age); CREATE INDEX ON events (id); CREATE INDEX ON fresh (id)"))
    users, events, fresh = sorted(found(result, "blocking_index_build"),
                                  key=lambda each: each["statementIndex"])
    assert (users["severity"], users["tableRows"]) == ("error", 20000)
    assert [(users["tableBytes"],)] == query(prod, "SELECT pg_total_relation_size('users')")
    assert 0 <= users["estimatedSeconds"]["min"] < users["estimatedSeconds"]["max"]
    assert events["estimatedSeconds"]["max"] < users["estimatedSeconds"]["max"]
    assert (events["severity"], events["tableRows"]) == ("note", 3)
    assert fresh["severity"] == "error" and "tableRows" not in fresh


@pytest.mark.slow
def test_small_tables_of_the_project_count_unless_the_source_differs(seeded, tmp_path):
    (tmp_path / ".pgsandbox").mkdir()
    (tmp_path / ".pgsandbox/project.json").write_text('{"smallTables": ["users", "public.teams"]}')

    def severities(sql, **inputs):
        result = check(seeded, repoPath=str(tmp_path), transaction=False, sql=LOCK_2S + sql,
                       **inputs)
        return {each["table"]: each["severity"] for each in result["findings"]}

    assert severities("CREATE INDEX ON users (age); CREATE INDEX ON teams (id);"
                      "CREATE INDEX ON events (id)") == {
        "public.users": "note", "public.teams": "note", "public.events": "error"}
    assert severities("CREATE INDEX ON users (age)", source="prod") == {"public.users": "error"}


def test_a_masked_source_counts_no_value_whatever_the_front_sends(shared_home, sources):
    def count(source, **body):
        request = {"verb": "count_offenders", "source": source, "body": {
            "table": "public.users", "columns": ["zip"], "aliases": ["zip"], **body}}
        envelope = shared_home.envelope(stdin=json.dumps(request), env=sources,
                                        executable=BUILD / "tests/unit/raw_front")
        assert SECRET not in json.dumps(envelope)
        return envelope["result"]

    assert count("masked", where="zip IS NOT NULL") == {"count": 20000}
    for body in [{"where": "zip LIKE 'h%'"}, {"kind": "errors", "keys": ["zip::int"]},
                 {"kind": "duplicates", "keys": ["left(zip, 1)"]},
                 {"values": ["nullif(zip, '1')"], "where": "zip IS NULL"},
                 {"kind": "orphans", "keys": ["zip"], "parent": "public.users",
                  "parentColumns": ["name"]},
                 {"table": "public.events_all", "columns": [], "aliases": []}]:
        assert list(count("masked", **body)) == ["reason"], body
    assert count("prod", where="zip LIKE 'h%'") == {"count": 7}
    assert count("prod", kind="errors", keys=["zip::int"]) == {"some": True}
    for where in ["true; COMMIT", "pg_advisory_lock(1) IS NULL", "id = 'x'"]:
        assert list(count("prod", where=where)) == ["reason"], where
