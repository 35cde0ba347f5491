"""A copy answers and plans as its source does, or says in `skipped` where it does not."""
import json
from urllib.parse import urlsplit

import pytest

from cases.copy import clone, skipped
from cases.template import copies_of
from support.harness import MAJOR, Sandbox, query, wait_until

pytestmark = pytest.mark.halved

PRIVATE = """
CREATE FUNCTION "to public"() RETURNS int LANGUAGE sql AS 'SELECT 1';
REVOKE ALL ON FUNCTION "to public" FROM PUBLIC;
CREATE TYPE mood AS ENUM ('calm'); REVOKE ALL ON TYPE mood FROM PUBLIC;
CREATE TABLE t (a int, b int); GRANT SELECT (a) ON t TO PUBLIC;
REVOKE ALL ON SCHEMA public FROM PUBLIC;
ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC;
"""
# Every body names something without its schema. `loose` is in an index only because it is inlined.
UNQUALIFIED = """
CREATE SCHEMA app; CREATE EXTENSION citext; SET search_path = app, public;
DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = app, public', current_database());
END $$;
CREATE FUNCTION app.base(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2';
CREATE FUNCTION public.twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT base($1)';
CREATE FUNCTION public.loose(int) RETURNS int LANGUAGE sql AS 'SELECT base($1)';
CREATE FUNCTION public.same(a text, b text) RETURNS bool IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN RETURN a::public.citext = b::public.citext; END';
CREATE FUNCTION public.pinned() RETURNS int LANGUAGE sql SET search_path = app AS 'SELECT base(1)';
CREATE TABLE public.t (n int CHECK (twice(n) > 0),
                       doubled int GENERATED ALWAYS AS (twice(n)) STORED,
                       equal bool GENERATED ALWAYS AS (same('a', 'A')) STORED);
INSERT INTO t VALUES (1), (2);
CREATE INDEX ON t (twice(n)); CREATE INDEX ON t (loose(n));
CREATE FUNCTION public.total() RETURNS bigint LANGUAGE sql AS 'SELECT sum(doubled) FROM t';
CREATE MATERIALIZED VIEW public.m AS SELECT total();
"""
SKEWED = """
CREATE TABLE t (n int, kind int) WITH (autovacuum_enabled = off);
INSERT INTO t SELECT n, (n = 1)::int FROM generate_series(1, 5000) n; CREATE INDEX ON t (kind);
CREATE TABLE parted (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT generate_series(1, 300); CREATE TABLE unused (n int);
CREATE TABLE elder (n int); CREATE TABLE parent () INHERITS (elder);
CREATE TABLE child () INHERITS (parent); INSERT INTO child SELECT generate_series(1, 300) % 7
"""


def estimate(url, sql):
    return query(url, "EXPLAIN (FORMAT JSON) " + sql)[0][0][0]["Plan"]["Plan Rows"]


def test_a_clone_keeps_what_public_may_and_may_not_do(mcp, db, new_source):
    db.sql(PRIVATE)
    url = new_source(PRIVATE + 'GRANT SELECT ON t TO absent, "PUBLIC" WITH GRANT OPTION;'
                     "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader")
    with clone(mcp, url) as copy:
        assert copy.ok("schema_diff", baseDigest=db.ok("schema_digest"))["changes"] == []
        copy.sql("CREATE FUNCTION later() RETURNS int LANGUAGE sql AS 'SELECT 1'")
        assert query(copy.url(), """
            SELECT has_function_privilege('public', '"to public"()', 'EXECUTE'),
                   has_function_privilege('public', 'later()', 'EXECUTE'),
                   has_schema_privilege('public', 'public', 'USAGE'),
                   has_column_privilege('public', 't', 'a', 'SELECT'),
                   has_column_privilege('public', 't', 'b', 'SELECT')""") == [
            (False, False, False, True, False)]
        assert sorted(skipped(copy)) == [("grant", "PUBLIC"), ("grant", "absent"),
                                         ("grant", "reader")]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("owner, other", [("reader", "absent"), ("PUBLIC", "reader")])
def test_a_grant_on_the_public_schema_is_listed_unless_it_is_the_owner_s(mcp, new_source, owner,
                                                                         other):
    with clone(mcp, new_source(f'ALTER SCHEMA public OWNER TO "{owner}";'
                               f"GRANT ALL ON SCHEMA public TO {other}")) as copy:
        assert skipped(copy) == [("grant", other)]


@pytest.mark.slow
def test_a_revoke_that_only_an_extension_s_owner_can_make_is_listed(mcp, new_source):
    with clone(mcp, new_source("CREATE EXTENSION pgcrypto; "
                               "REVOKE ALL ON FUNCTION gen_random_bytes FROM PUBLIC")) as copy:
        ((kind, name),) = skipped(copy)
        assert kind == "grant" and "gen_random_bytes" in name


@pytest.mark.slow
def test_a_clone_lacks_the_public_schema_if_its_source_does(mcp, new_source):
    with clone(mcp, new_source("DROP SCHEMA public")) as copy:
        assert copy.value("SELECT to_regnamespace('public')") is None


def test_a_clone_has_its_source_s_settings(mcp, source_server, new_source):
    url = new_source("""SET TimeZone = 'Asia/Tokyo'; CREATE MATERIALIZED VIEW m AS
                    SELECT '2020-01-01 20:00+00'::timestamptz::date::text""")
    name = urlsplit(url).path[1:]
    source_server.sql(f"ALTER DATABASE {name} SET TimeZone = 'Asia/Tokyo';"
                      f"ALTER DATABASE {name} SET lock_timeout = '7s';"
                      f"ALTER DATABASE {name} SET default_transaction_read_only = on;"
                      f"ALTER ROLE postgres IN DATABASE {name} SET enable_hashjoin = off;"
                      f"ALTER ROLE postgres IN DATABASE {name} SET statement_timeout = '1h'")
    shown = "SELECT " + ", ".join(f"current_setting('{each}')" for each in (
        "TimeZone", "lock_timeout", "random_page_cost", "enable_hashjoin", "statement_timeout"))
    with clone(mcp, url) as copy, Sandbox(mcp, copy.ok("fork_database")) as fork:
        assert query(copy.url(), shown) == query(fork.url(), shown) == [
            ("Asia/Tokyo", "7s", "1.25", "off", "0")]
        assert copy.value("TABLE m") == "2020-01-02"
        assert skipped(copy) == [("setting", "default_transaction_read_only")]
        copy.sql("CREATE TABLE written ()")


@pytest.mark.slow
def test_a_clone_lists_its_login_s_custom_settings(mcp, source_server, new_source):
    url = new_source("CREATE TABLE t ()")
    name = urlsplit(url).path[1:]
    login = f"login_{name}"
    source_server.sql(f"""CREATE ROLE {login} LOGIN SUPERUSER PASSWORD 'pw';
        ALTER DATABASE {name} SET app.tenant = 'hush';
        ALTER DATABASE {name} SET app.region = 'hush';
        ALTER ROLE {login} SET app.region = 'hush';
        ALTER ROLE {login} IN DATABASE {name} SET app.owner.name = 'hush';
        ALTER ROLE {login} SET plperl.on_init = 'hush';
        ALTER ROLE {login} IN DATABASE template1 SET app.elsewhere = 1;
        ALTER ROLE postgres IN DATABASE {name} SET app.elsewhere = 2""")
    try:
        with clone(mcp, f"postgresql://{login}:pw@{url.split('@')[1]}") as copy:
            assert sorted(skipped(copy)) == [("setting", each) for each in (
                "app.owner.name", "app.region", "app.tenant", "plperl.on_init")]
            assert "hush" not in str([copy.created, query(copy.url(), "TABLE pg_db_role_setting")])
    finally:
        source_server.sql(f"DROP ROLE {login}")


FORCED = """
CREATE TABLE t AS SELECT generate_series(1, 10) AS n; CREATE POLICY theirs ON t TO {} USING (n < 3);
ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"""


@pytest.mark.sampled(1)
@pytest.mark.parametrize("role", ["absent", "PUBLIC"])
def test_a_clone_s_owner_sees_every_row(mcp, new_source, role):
    with clone(mcp, new_source(FORCED.format(role))) as copy:
        assert copy.value("SELECT count(*)::int FROM t") == 10
        assert ("forced_row_security", "t") in skipped(copy)
        assert copy.value("SELECT relrowsecurity FROM pg_class WHERE oid = 't'::regclass")
        checked = copy.call("check_migration", sql="ALTER TABLE t ADD CHECK (n < 5)")
        assert "violated" in json.dumps(checked)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("role, forced", [("absent", False), ("PUBLIC", True)])
def test_a_clone_without_rows_keeps_force_unless_a_policy_is_lost(mcp, new_source, role, forced):
    with clone(mcp, new_source(FORCED.format(role)), schemaOnly=True) as copy:
        assert copy.value(
            "SELECT relforcerowsecurity FROM pg_class WHERE oid = 't'::regclass") == forced


@pytest.mark.slow
def test_functions_that_rely_on_the_search_path(mcp, db):
    # From 17, an index or a materialized view is built under a fixed path, in the source too.
    db.sql(UNQUALIFIED if MAJOR < 17 else UNQUALIFIED.split("CREATE INDEX")[0]
           + "CREATE MATERIALIZED VIEW public.m AS SELECT 6::bigint")
    checksum = db.ok("schema_digest")["checksum"]
    for copy in copies_of(mcp, db):
        with copy:
            assert query(copy.url(), "SELECT * FROM t, m ORDER BY n") == [
                (1, 2, True, 6), (2, 4, True, 6)]
            assert copy.ok("schema_digest")["checksum"] == checksum
            assert copy.created.get("skipped", []) == []


@pytest.mark.slow
@pytest.mark.parametrize("path", ['"$user", public', "$user,public"])
def test_a_clone_searches_the_schema_of_its_source_s_role(mcp, new_source, path):
    url = new_source(f"""
        CREATE SCHEMA postgres; CREATE TABLE t AS SELECT 1 AS n;
        CREATE TABLE public.t AS SELECT 2 AS n;
        SELECT set_config('search_path', '{path}', false);
        DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path FROM CURRENT',
                                   current_database()); END $$""")
    with clone(mcp, url) as copy:
        assert query(url, "TABLE t") == query(copy.url(), "TABLE t") == [(1,)]
        assert skipped(copy) == []


@pytest.mark.slow
def test_a_materialized_view_of_one_that_stays_empty_is_listed_too(mcp, new_source):
    url = new_source("""
        CREATE TABLE t AS SELECT 1 AS n;
        CREATE FUNCTION total() RETURNS bigint LANGUAGE sql AS 'SELECT sum(n) FROM public.t';
        CREATE MATERIALIZED VIEW m AS SELECT total(); CREATE MATERIALIZED VIEW of_m AS TABLE m;
        ALTER TABLE t RENAME TO renamed""")
    with clone(mcp, url) as copy:
        assert skipped(copy) == [("materialized_view_data", "m"),
                                 ("materialized_view_data", "of_m")]
        assert copy.value("TABLE renamed") == 1


@pytest.mark.slow
def test_every_copy_has_statistics(mcp, db):
    db.sql(SKEWED)
    for copy in copies_of(mcp, db):
        with copy:
            url = copy.url()
            assert estimate(url, "TABLE t") == 5000
            assert estimate(url, "SELECT FROM t WHERE kind = 1") == 1
            assert query(url, "SELECT n_distinct FROM pg_stats WHERE tablename = 'parted'") == [
                (-1,)]
            assert estimate(url, "SELECT DISTINCT n FROM elder") == 7
            assert estimate(url, "TABLE unused") > 1


@pytest.mark.slow
def test_a_clone_is_vacuumed_for_index_only_scans(mcp, new_source):
    with clone(mcp, new_source(SKEWED)) as copy:
        wait_until(lambda: copy.value("SELECT pg_stat_get_vacuum_count('t'::regclass) = 1"),
                   "the statistics show a vacuum")


def test_a_table_that_cannot_be_analyzed_is_listed(mcp, db):
    db.sql(SKEWED + """;
        CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
        CREATE TABLE odd AS SELECT 1 AS n; CREATE INDEX ON odd (f(n));
        CREATE OR REPLACE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN 1 / 0; END'""")
    with Sandbox(mcp, db.ok("fork_database")) as fork:
        assert skipped(fork) == [("statistics", "public.odd")]
        assert estimate(fork.url(), "TABLE t") == 5000


@pytest.mark.slow
def test_analyzing_keeps_to_the_copy_s_time_limit(mcp, db):
    db.sql("""CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
              CREATE TABLE t AS SELECT 1 AS n; CREATE INDEX ON t (f(n));
              CREATE OR REPLACE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
                  AS 'BEGIN PERFORM pg_sleep(600); END'""")
    error = db.error("fork_database", timeoutSeconds=1)
    assert error["code"] == "command_timeout" and "deleted" in error["message"]
