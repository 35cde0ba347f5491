"""A sandbox's role stays in its sandbox, can always be removed, and takes nothing else with it."""
import contextlib

import psycopg2
import pytest

from support.harness import Home, Server, query


@pytest.fixture(scope="module")
def open_server():
    """As Postgres comes, with `postgres` open to every role, and with two-phase commit too."""
    with Server(["max_prepared_transactions=5"]) as made:
        yield made


@pytest.fixture(scope="module", params=["SUPERUSER", "CREATEDB CREATEROLE"])
def tools(request, open_server):
    url = open_server.new_admin(request.param)
    with Home(PGSANDBOX_ADMIN_DATABASE_URL=url) as home, home.mcp() as made:
        yield made


def assert_deleted(server, db):
    db.ok("delete_database")
    assert server.sql("SELECT datname FROM pg_database WHERE datname = %s UNION ALL "
                      "SELECT rolname FROM pg_roles WHERE rolname = %s", [db.name, db.role]) == []


def assert_shut_out(url, database):
    with pytest.raises(psycopg2.OperationalError, match="permission denied|pg_hba|not currently"):
        query(url, "SELECT 1", dbname=database)


def test_on_the_managed_cluster_a_role_enters_only_its_own(mcp, db, shared_home):
    url = db.url()
    with mcp.sandbox() as other:
        ((metadata,),) = shared_home.admin("SELECT current_database()")
        for database in (other.name, metadata, "postgres", "template1", "template0"):
            assert_shut_out(url, database)
    assert query(url, "SELECT rolsuper, rolcreatedb, rolcreaterole, rolreplication, rolbypassrls "
                      "FROM pg_roles WHERE rolname = current_user") == [(False,) * 5]


def test_elsewhere_it_enters_no_other_sandbox_and_reads_no_metadata(tools, open_server):
    with tools.sandbox() as db, tools.sandbox() as other:
        assert_shut_out(db.url(), other.name)
        for table in ("databases", "events", "format"):
            with pytest.raises(psycopg2.errors.InsufficientPrivilege):
                query(db.url(), f"TABLE pgsandbox_{table}", dbname=f"admin{open_server.admins}")


def test_it_cannot_rename_or_give_away(tools):
    with tools.sandbox() as db, tools.sandbox() as other:
        for sql in (f"ALTER DATABASE {db.name} RENAME TO hidden",
                    f"ALTER DATABASE {db.name} OWNER TO {other.role}",
                    f"ALTER ROLE {db.role} RENAME TO hidden",
                    f"DROP DATABASE {other.name}", "CREATE DATABASE spare", "CREATE ROLE spare"):
            with pytest.raises((psycopg2.errors.InsufficientPrivilege,
                                psycopg2.errors.FeatureNotSupported)):
                query(db.url(), sql, dbname="postgres")


PREPARE = "BEGIN; CREATE TABLE t (); PREPARE TRANSACTION '{db}'"
# Each step is SQL, for the role's own database or, after "postgres:", for that one.
OBSTACLES = {
    "template": ["ALTER DATABASE {db} IS_TEMPLATE true"],
    "closed": ["postgres:ALTER DATABASE {db} ALLOW_CONNECTIONS false CONNECTION LIMIT 0"],
    "password": ["ALTER ROLE {role} PASSWORD NULL"],
    "open transaction": ["BEGIN; ALTER ROLE {role} PASSWORD 'x'; "
                         "ALTER DATABASE {db} CONNECTION LIMIT 5"],
    "objects elsewhere": ["postgres:SELECT lo_create(0); CREATE TEMP TABLE t (); "
                          "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC"],
    "prepared": [PREPARE, "ALTER DATABASE {db} SET local_preload_libraries = missing"],
    "prepared elsewhere": ["postgres:BEGIN; SELECT lo_create(0); PREPARE TRANSACTION '{db}'"],
    "prepared, closed": [PREPARE, "postgres:ALTER DATABASE {db} ALLOW_CONNECTIONS false"],
    "prepared, full": [PREPARE, "ALTER DATABASE {db} CONNECTION LIMIT 0"],
    "prepared, revoked": [PREPARE, "REVOKE ALL ON DATABASE {db} FROM {role}"],
    "prepared role lock": ["BEGIN; ALTER ROLE {role} PASSWORD 'x'; PREPARE TRANSACTION '{db}'"],
    "prepared database lock": ["BEGIN; ALTER DATABASE {db} CONNECTION LIMIT 5; "
                               "PREPARE TRANSACTION '{db}'"],
}


@pytest.mark.sampled(8)
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_it_cannot_make_itself_undeletable(tools, open_server, obstacle):
    db = tools.sandbox()
    url = db.url()
    with contextlib.ExitStack() as sessions:
        for step in OBSTACLES[obstacle]:
            database, _, sql = step.rpartition(":")
            conn = psycopg2.connect(url, dbname=database or db.name)
            sessions.callback(conn.close)
            conn.autocommit = True
            conn.cursor().execute(sql.format(db=db.name, role=db.role))
        assert_deleted(open_server, db)


@pytest.mark.sampled(3)
@pytest.mark.parametrize("lockout", ["SELECT 1", "ALTER DATABASE {db} CONNECTION LIMIT 0",
                                     "REVOKE ALL ON DATABASE {db} FROM PUBLIC, {role}"])
def test_objects_in_a_friends_sandbox_do_not_keep_it(tools, open_server, lockout):
    guest = tools.sandbox()
    with tools.sandbox() as host:
        host.sql(f"GRANT CONNECT ON DATABASE {host.name} TO PUBLIC; CREATE SCHEMA s; "
                 f"GRANT ALL ON SCHEMA s TO {guest.role}; CREATE TABLE s.kept AS SELECT 7 AS n")
        query(guest.url(), "CREATE TABLE s.guests ()", dbname=host.name)
        host.sql(lockout.format(db=host.name, role=host.role))
        door = ("SELECT datconnlimit, datacl::text[] FROM pg_database WHERE datname = %s",
                [host.name])
        before = open_server.sql(*door)
        assert_deleted(open_server, guest)
        assert open_server.sql(*door) == before
        assert open_server.sql("TABLE s.kept", dbname=host.name) == [(7,)]


def test_a_friends_prepared_transaction_does_not_keep_it(tools, open_server):
    host = tools.sandbox()
    with tools.sandbox() as guest:
        host.sql(f"GRANT CONNECT ON DATABASE {host.name} TO PUBLIC")
        query(guest.url(), "BEGIN; SELECT lo_create(0); PREPARE TRANSACTION 'x'", dbname=host.name)
        assert_deleted(open_server, host)
        assert guest.value("SELECT 1") == 1


def test_a_rename_by_a_superuser_hides_nothing_and_a_namesake_is_untouched(tools, open_server):
    db = tools.sandbox()
    open_server.sql(f"ALTER DATABASE {db.name} RENAME TO moved")
    open_server.sql(f"CREATE DATABASE {db.name}")
    envelope = db.call("delete_database")
    assert envelope["ok"] and "left alone" in envelope["warnings"][0]
    assert open_server.sql("SELECT datname FROM pg_database WHERE datname IN (%s, 'moved')",
                           [db.name]) == [(db.name,)]


def test_a_database_without_a_row_is_not_ours(tools, open_server):
    name = f"pgsandbox_sandbox_000000000{open_server.admins}"
    open_server.sql(f"CREATE DATABASE {name}")
    for database in (name, "postgres"):
        assert tools.error("delete_database", databaseName=database)["code"] == "database_not_found"
    assert tools.ok("cleanup_expired")["deleted"] == []
    assert open_server.sql("SELECT 1", dbname=name) == [(1,)]


def test_a_sandbox_that_was_dropped_by_hand_can_be_deleted(tools, open_server):
    db = tools.sandbox()
    open_server.sql(f"DROP DATABASE {db.name}")
    open_server.sql(f"DROP ROLE {db.role}")
    assert db.ok("delete_database")["deleted"]


def test_a_neighbours_open_grant_does_not_block_deletion(tools, open_server):
    with tools.sandbox() as neighbour, tools.sandbox() as db:
        with contextlib.closing(psycopg2.connect(neighbour.url())) as conn:
            conn.cursor().execute(f"CREATE TABLE t (); GRANT SELECT ON t TO {db.role}")
            assert_deleted(open_server, db)


def test_functions_never_pass_to_whoever_kept_the_database(tools, open_server):
    with tools.sandbox() as db:
        db.sql("CREATE FUNCTION f() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'SELECT 1'")
        open_server.sql(f"ALTER DATABASE {db.name} OWNER TO postgres; "
                        f"GRANT CONNECT ON DATABASE {db.name} TO PUBLIC")
        assert "still owns objects" in db.error("delete_database")["message"]
        assert open_server.sql("SELECT proowner::regrole::text FROM pg_proc WHERE proname = 'f'",
                               dbname=db.name) == [(db.role,)]
        open_server.sql(f"DROP DATABASE {db.name} WITH (FORCE)")


def test_a_refused_delete_leaves_the_sandbox_usable(tools, open_server):
    with tools.sandbox() as db:
        open_server.sql(f"ALTER ROLE {db.role} CREATEROLE")
        assert db.error("delete_database")["code"] == "permission_denied"
        assert db.value("SELECT 1") == 1
        open_server.sql(f"ALTER ROLE {db.role} NOCREATEROLE")
