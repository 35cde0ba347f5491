"""The checksum changes with the schema, and with nothing else."""
import concurrent.futures
import contextlib

import psycopg2
import pytest

from cases.schema import EVERY_KIND, assert_same, check_coverage, check_restore
from support.harness import MAJOR, query

pytestmark = pytest.mark.halved


def checksum(box):
    return box.ok("schema_digest")["checksum"]


@pytest.fixture
def other(mcp):
    with mcp.sandbox() as made:
        yield made


@pytest.fixture
def digest(db):
    """Of `db`, once it holds every kind of object."""
    query(db.url(), EVERY_KIND)
    return db.ok("schema_digest")


@pytest.mark.slow
def test_what_changes_the_dump_changes_the_checksum(db):
    """Only the first steps, since tests/interop takes all of them on each major."""
    check_coverage(db, seed=1, major=MAJOR, limit=25)


def test_another_role_and_other_oids_make_no_difference(digest, other):
    assert checksum(other) != digest["checksum"]
    query(other.url(), EVERY_KIND)
    assert_same(other, digest)


def test_order_of_creation_and_dropped_columns_make_no_difference(db, other):
    parts = ["CREATE TABLE u (a int)", "CREATE INDEX i ON t (b)", "CREATE INDEX j ON t (a, b)",
             "GRANT SELECT ON t TO PUBLIC", "GRANT SELECT ON t TO pg_monitor",
             "ALTER TABLE t SET (fillfactor = 50)", "ALTER TABLE t SET (autovacuum_enabled = off)",
             "ALTER TYPE e ADD VALUE 'a' BEFORE 'b'", "ALTER TYPE e ADD VALUE 'c'",
             "CREATE STATISTICS s ON a, b FROM t", "COMMENT ON COLUMN t.b IS 'b'"]
    start = "CREATE TYPE e AS ENUM ('b'); CREATE TABLE t (a int, "
    query(db.url(), ";".join([start + "b int)", *parts]))
    query(other.url(), ";".join([start + "x int, b int); ALTER TABLE t DROP x", *parts[::-1]]))
    assert_same(other, db.ok("schema_digest"))


def test_data_and_sequence_values_make_no_difference(db, digest):
    query(db.url(), "INSERT INTO users (age) VALUES (30); SELECT setval('counter', 99);"
                    "REFRESH MATERIALIZED VIEW totals; TRUNCATE scratch; ANALYZE users")
    assert_same(db, digest)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("target", ["ROLE {0.role}", "DATABASE {0.name}"])
def test_settings_make_no_difference(shared_home, db, digest, target):
    settings = ["search_path = app", "DateStyle = 'German'", "TimeZone = 'Asia/Tokyo'",
                "IntervalStyle = iso_8601", "extra_float_digits = -5", "bytea_output = escape",
                "quote_all_identifiers = on", "standard_conforming_strings = off"]
    query(db.url(), ";".join(f"ALTER {target.format(db)} SET {each}" for each in settings))
    # From the shell, for a connection that is new.
    assert shared_home.ok("schema_digest", databaseId=db.id)["checksum"] == digest["checksum"]


def test_temporary_objects_make_no_difference(db, digest):
    with contextlib.closing(psycopg2.connect(db.url())) as conn:
        conn.cursor().execute("""
            CREATE TEMP TABLE users (id serial PRIMARY KEY, a int CHECK (a > 0));
            CREATE TEMP TABLE cats () INHERITS (animals);
            CREATE STATISTICS public.passing ON id, a FROM users;
            CREATE TYPE pg_temp.brief AS ENUM ('a');
            COMMENT ON TABLE users IS 'Passing'""")
        conn.commit()
        assert_same(db, digest)


def test_a_function_in_public_cannot_stand_in_for_a_built_in_one(db, digest):
    query(db.url(), "CREATE FUNCTION to_json(aclitem[]) RETURNS json LANGUAGE sql"
                    " AS $$SELECT '[]'::json$$")
    changes = db.ok("schema_diff", baseDigest=digest)["changes"]
    assert [(c["kind"], c["key"]) for c in changes] == [("function", "public.to_json(aclitem[])")]


@pytest.mark.slow
def test_a_restored_dump_has_the_same_checksum(db, other):
    check_restore(db, other, MAJOR)


def test_only_the_column_options_that_a_user_sets_are_shown(db):
    db.sql("CREATE TABLE t (a int, b int); ALTER TABLE t ALTER b SET (n_distinct = 5)")
    columns = db.ok("describe_table", table="t")["columns"]
    assert [each.get("options") for each in columns] == [None, ["n_distinct=5"]]


def test_a_body_in_quotes_counts_as_it_was_written(db, other):
    for box, alias in ((db, ""), (other, " AS text")):
        box.sql(f"CREATE FUNCTION f() RETURNS text LANGUAGE sql AS $$SELECT 'a'::text{alias}$$")
    assert checksum(db) != checksum(other)


@pytest.mark.slow
def test_the_schema_of_pg_stat_statements_counts_once_it_holds_more(shared_home, db):
    before = db.ok("schema_digest")
    shared_home.admin(f'CREATE SCHEMA pgsandbox AUTHORIZATION "{db.role}";'
                      "CREATE EXTENSION pg_stat_statements SCHEMA pgsandbox", dbname=db.name)

    def added():
        return {each["key"] for each in db.ok("schema_diff", baseDigest=before)["changes"]}
    assert added() == {"pg_stat_statements"}
    assert db.ok("describe_schema")["otherObjects"] == db.ok("list_tables")["tables"] == []
    db.sql("CREATE TABLE pgsandbox.mine ()")
    assert added() == {"pg_stat_statements", "pgsandbox", "pgsandbox.mine"}


def test_an_extension_s_members_count_as_the_extension(db):
    before = db.ok("schema_digest")
    query(db.url(), "CREATE EXTENSION citext; CREATE EXTENSION hstore")
    changes = db.ok("schema_diff", baseDigest=before)["changes"]
    assert sorted((c["kind"], c["key"]) for c in changes) == [("extension", "citext"),
                                                              ("extension", "hstore")]


def test_a_dot_in_a_name_is_not_a_separator(db, other):
    schemas = 'CREATE SCHEMA a; CREATE SCHEMA "a.b";'
    query(db.url(), schemas + 'CREATE TABLE "a.b".c ()')
    query(other.url(), schemas + 'CREATE TABLE a."b.c" ()')
    assert checksum(db) != checksum(other)


def test_a_partitioned_index_s_definition_holds_nothing_of_its_table_s_name(digest):
    (index,) = [o for o in digest["objects"] if o["key"] == "public.events.events_at"]
    assert index["definition"] == "USING btree (at)"


@pytest.mark.slow
def test_a_digest_during_ddl_is_of_a_schema_that_was_committed(db):
    url = db.url()
    query(url, "CREATE TABLE t (a int CHECK (a > 0)); CREATE VIEW v AS SELECT a FROM t")
    flips = ["ALTER TABLE t RENAME a TO b; CREATE INDEX i ON t (b)",
             "ALTER TABLE t RENAME b TO a; DROP INDEX i"]
    states = set()
    for flip in flips:
        query(url, flip)
        states.add(checksum(db))
    assert len(states) == 2
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for flip in flips * 10:
            committed = pool.submit(query, url, flip)
            assert checksum(db) in states
            committed.result()
