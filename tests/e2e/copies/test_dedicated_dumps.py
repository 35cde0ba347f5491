"""clone_database from a dump, into a cluster of its own."""
import pytest

from cases.copy import skipped
from cases.dump import dump, load, refusal, saved
from support.harness import Server, query

APP = """
CREATE EXTENSION pg_buffercache;
CREATE SCHEMA app AUTHORIZATION alice;
CREATE TABLE app.t AS SELECT n FROM generate_series(1, 3) n;
ALTER TABLE app.t OWNER TO alice, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
GRANT USAGE ON SCHEMA app TO "An on"; GRANT SELECT ON app.t TO alice, member WITH GRANT OPTION;
GRANT USAGE ON SCHEMA app TO member;
SET ROLE member; GRANT SELECT ON app.t TO "An on"; RESET ROLE;
CREATE POLICY odd ON app.t TO "An on" USING (n % 2 = 1);
CREATE FUNCTION app.refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'no'; END$$;
CREATE EVENT TRIGGER frozen ON ddl_command_start WHEN TAG IN ('DROP TABLE')
    EXECUTE FUNCTION app.refuse();
"""


@pytest.fixture(scope="module")
def cluster():
    with Server() as made:
        made.sql("""CREATE ROLE alice LOGIN CREATEDB PASSWORD 'secret'; CREATE ROLE "An on";
                    CREATE ROLE member IN ROLE alice; ALTER ROLE alice SET work_mem = '7MB';
                    CREATE ROLE pgsandbox_admin NOLOGIN""")
        made.sql('CREATE DATABASE "my app" OWNER alice')
        made.sql("CREATE DATABASE reports")
        made.sql("""ALTER DATABASE "my app" SET app.tenant = 'x'""")
        made.sql(APP, dbname="my app")
        made.sql("CREATE TABLE r AS SELECT 7 AS n", dbname="reports")
        made.sql("CREATE TABLE p AS SELECT 8 AS n")
        yield made


def check_app(db):
    assert db.value("SELECT tableowner FROM pg_tables WHERE tablename = 't'") == "alice"
    assert db.value("SELECT sum(n)::int FROM app.t", role="An on") == 4
    assert db.value("SELECT count(*)::int > 0 FROM pg_buffercache") is True
    assert db.sql_error("DROP TABLE app.t")["message"].startswith("no")
    assert db.value("SHOW app.tenant") == "x"


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--create", "-Fc"])
def test_owners_and_grants_are_kept_and_absent_roles_are_made(mcp, cluster, tmp_path, flags):
    path = saved(tmp_path, dump(cluster.url(database="my%20app"), flags))
    with load(mcp, path, dedicated=True) as db:
        check_app(db)
        assert sorted(skipped(db)) == [("owner", "alice"), ("role", "An on"), ("role", "alice"),
                                       ("role", "member")]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--clean"]])
def test_a_whole_cluster(mcp, cluster, tmp_path, flags):
    path = saved(tmp_path, dump(cluster.url(), *flags, program="pg_dumpall"))
    with load(mcp, path, dedicated=True) as db:
        check_app(db)
        assert db.created["dumpDatabase"] == "my app"
        assert sorted(db.created["otherDatabases"]) == ["postgres", "reports"]
        assert query(db.url(), "TABLE r", dbname="reports") == [(7,)]
        assert query(db.url(), "TABLE p", dbname="postgres") == [(8,)]
        assert query(db.url(), """
            SELECT rolcreatedb, rolpassword, pg_has_role('member', oid, 'USAGE')
            FROM pg_authid WHERE rolname = 'alice'""") == [(True, None, True)]
        assert sorted(skipped(db)) == [("owner", "alice"), ("password", "alice"),
                                       ("password", "postgres"), ("role", "pgsandbox_admin")]


def test_a_role_that_is_only_named_is_made(mcp, tmp_path):
    script = "CREATE TABLE t (); ALTER TABLE t OWNER TO alice"
    with load(mcp, saved(tmp_path, script), dedicated=True) as db:
        assert db.value("SELECT tableowner FROM pg_tables WHERE tablename = 't'") == "alice"
        assert skipped(db) == [("role", "alice")]


def test_no_dump_changes_how_we_log_in(mcp, tmp_path):
    changes = ["ALTER ROLE pgsandbox_admin NOLOGIN", "ALTER USER CURRENT_USER PASSWORD 'x'",
               "ALTER ROLE ALL SET default_transaction_read_only = on"]
    with load(mcp, saved(tmp_path, ";".join(changes)), dedicated=True) as db:
        assert [kind for kind, _ in skipped(db)] == ["role"] * 3
        assert query(db.url(), """SELECT rolcanlogin, current_setting('transaction_read_only')
                                  FROM pg_roles WHERE rolname = 'pgsandbox_admin'""") == [
            (True, "off")]
    for change in changes:
        error = refusal(mcp, saved(tmp_path, f"DO $$BEGIN {change}; END$$"), dedicated=True)
        assert error["message"].startswith("the dump changed the sandbox's role or pgsandbox_admin")
