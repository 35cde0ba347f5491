"""A dedicated clone keeps its source's roles, owners, grants, event triggers and settings."""
import contextlib
import json

import psycopg2
import pytest

from cases.copy import clone, contents, skipped
from cases.faithful import (ANN, APP_PASSWORD, MAPPING_PASSWORD, ROLES, SCHEMA, globals_of,
                            notes_seen, schema_of)
from support.harness import BIN_DIR, MAJOR, Sandbox, Server, query

pytestmark = pytest.mark.halved


@pytest.fixture(scope="module")
def origin():
    with Server(["random_page_cost=1.25"]) as made:
        made.sql(ROLES)
        made.sql("CREATE DATABASE app")
        made.sql(SCHEMA, dbname="app")
        yield made


@pytest.fixture(scope="module")
def source(origin):
    return origin.url(database="app")


@pytest.fixture(scope="module")
def copy(shared_home, source):
    with clone(shared_home, source, dedicated=True) as made:
        yield made


def test_it_equals_its_source(copy, source):
    url = copy.url()
    # From 17, ANALYZE runs an index's function under no search path, in the source too.
    assert skipped(copy) == ([("statistics", "public.tags")] if MAJOR >= 17 else [])
    assert schema_of(url, BIN_DIR) == schema_of(source, BIN_DIR)
    assert globals_of(url) == globals_of(source)
    assert contents(url) == contents(source)
    assert query(url, """SELECT current_setting('app.audience'), current_setting('is_superuser'),
                                current_setting('random_page_cost')""") == [
        ("a=b, c", "on", "1.25")]


def test_row_security_works(copy):
    url = copy.url()
    assert notes_seen(url, "anon") == [3]
    assert notes_seen(url, "authenticated", ANN) == [1, 3]
    assert notes_seen(url, "service_role") == [1, 2, 3]


def test_no_password_of_the_source_arrives(shared_home, origin):
    origin.sql("CREATE DATABASE mapped")
    origin.sql(f"""CREATE EXTENSION postgres_fdw; CREATE SERVER s FOREIGN DATA WRAPPER postgres_fdw;
                   CREATE USER MAPPING FOR anon SERVER s
                       OPTIONS (password '{MAPPING_PASSWORD}\\'',\n user ''', user 'o''ne\\il')""",
               dbname="mapped")
    secrets = [MAPPING_PASSWORD] + [verifier[-40:] for (verifier,) in origin.sql(
        "SELECT rolpassword FROM pg_authid WHERE rolpassword IS NOT NULL")]
    assert len(secrets) >= 3
    with clone(shared_home, origin.url(database="mapped"), superuser=True) as db:
        assert skipped(db) == [("password", "USER MAPPING anon SERVER s")]
        url = db.url()
        assert query(url, "SELECT umoptions FROM pg_user_mapping") == [(["user=o'ne\\il"],)]
        assert query(url, """SELECT rolname FROM pg_authid
                             WHERE rolpassword IS NOT NULL AND rolname !~ '^pgsandbox_'""") == []
        stored = json.dumps([db.created, query(url, "SELECT a::text FROM pg_authid a")])
        assert not [secret for secret in secrets if secret in stored]


@pytest.mark.slow
def test_event_triggers_fire_only_once_the_clone_is_made(shared_home, source):
    with clone(shared_home, source, dedicated=True, extensions=["citext", "pgcrypto"]) as db:
        url = db.url()
        assert query(url, "SELECT count(*) FROM pg_extension WHERE extname = 'citext'") == [(1,)]
        assert query(url, "SELECT count(*) FROM pg_stats WHERE tablename = 'notes'") == [(3,)]
        assert query(url, "CREATE TABLE new (); TABLE ddl_log") == [("CREATE TABLE",)]


@pytest.mark.slow
def test_a_hosted_source(shared_home):
    """Its login is no superuser, and it has what only its provider's Postgres allows."""
    with Server() as host:
        host.sql("""CREATE ROLE app LOGIN PASSWORD 'app-secret'; CREATE ROLE provider SUPERUSER;
                    ALTER ROLE app SET TimeZone = 'Asia/Tokyo';
                    ALTER ROLE ALL SET session_preload_libraries = auto_explain""")
        host.sql("CREATE DATABASE app OWNER app")
        host.sql("""
            CREATE TABLE t AS SELECT 7 AS n; ALTER TABLE t OWNER TO app;
            CREATE FUNCTION quiet() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
            CREATE EVENT TRIGGER watch ON ddl_command_end EXECUTE FUNCTION quiet();
            ALTER EVENT TRIGGER watch OWNER TO provider; ALTER ROLE provider NOSUPERUSER;
            ALTER ROLE provider SET session_preload_libraries = providers_own;
            REVOKE SELECT ON pg_auth_members FROM PUBLIC;
            ALTER DATABASE app SET default_transaction_read_only = on""", dbname="app")
        with clone(shared_home, host.url("app", "app-secret", "app"), dedicated=True) as db:
            assert sorted(skipped(db)) == [
                ("catalog", "memberships"), ("owner", f"DATABASE {db.created['databaseName']}"),
                ("owner", "EVENT TRIGGER watch"), ("setting", "default_transaction_read_only"),
                ("setting", "session_preload_libraries of provider")]
            assert query(db.url(), """
                SET ROLE app; CREATE TABLE u (); CREATE SCHEMA s; INSERT INTO t VALUES (8);
                SELECT sum(n), current_setting('TimeZone'),
                       (SELECT evtenabled FROM pg_event_trigger) FROM t""") == [
                (15, "Asia/Tokyo", "O")]


@pytest.mark.slow
def test_a_subscription_is_left_out(shared_home, origin):
    origin.sql("CREATE DATABASE subscriber")
    origin.sql("""CREATE SUBSCRIPTION feed CONNECTION 'password=publishers-secret' PUBLICATION p
                  WITH (connect = false)""", dbname="subscriber")
    with clone(shared_home, origin.url(database="subscriber"), dedicated=True) as db:
        assert skipped(db) == [("subscription", "feed")]
        assert query(db.url(), "SELECT subname FROM pg_subscription") == []


@pytest.mark.slow
def test_the_role_of_a_sandbox_that_is_the_source_becomes_the_new_one(shared_home):
    with shared_home.sandbox() as old:
        [(role,)] = query(old.url(), """
            CREATE SCHEMA AUTHORIZATION CURRENT_USER;
            CREATE TABLE t AS SELECT current_user::text AS who;
            CREATE POLICY mine ON t TO CURRENT_USER USING (true);
            ALTER ROLE CURRENT_USER SET work_mem = '5MB'; SELECT current_user""")
        with clone(shared_home, old.url(), dedicated=True) as db:
            assert query(db.url(), """
                SELECT who, to_regrole(who), tableowner = current_user, roles = ARRAY[current_user],
                       current_setting('work_mem')
                FROM t, pg_tables JOIN pg_policies USING (tablename)""") == [
                (role, None, True, True, "5MB")]


@pytest.mark.slow
def test_a_fork_by_dump_and_a_reset_keep_passwords_and_alter_system(shared_home):
    def kept(url):
        return query(url, """SELECT current_setting('wal_level'), current_setting('work_mem'),
                                    pg_has_role('anon', 'USAGE')""",
                     user="authenticator", password=APP_PASSWORD)

    with shared_home.sandbox(superuser=True) as box:
        url = box.url()
        for sql in [ROLES, SCHEMA, "ALTER SYSTEM SET wal_level = logical",
                    "ALTER SYSTEM SET work_mem = '9MB'", "CREATE DATABASE other"]:
            query(url, sql)
        with contextlib.closing(psycopg2.connect(url)):
            fork = Sandbox(shared_home, box.ok("fork_database", extensions=["citext"]))
        with fork:
            assert fork.created["method"] == "restore" and ("database", "other") in skipped(fork)
            assert kept(fork.url()) == [("logical", "9MB", False)]
            assert contents(fork.url()) == contents(url), "no event trigger has fired"
            assert globals_of(fork.url()) == globals_of(url)
        box.ok("reset_database")
        assert query(url, "SELECT to_regclass('notes'), current_setting('app.audience', true)") == [
            (None, None)]
        assert kept(url) == [("logical", "9MB", False)]


@pytest.mark.slow
def test_server_settings_replace_those_of_the_source(shared_home, source):
    with clone(shared_home, source, serverSettings={"random_page_cost": "2"},
               schemaOnly=True) as db:
        assert query(db.url(), """SELECT current_setting('random_page_cost'), count(*),
                                         to_regrole('anon')::text FROM notes""") == [
            ("2", 0, "anon")]
