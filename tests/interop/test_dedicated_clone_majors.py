"""A dedicated clone is faithful on every major, and from an older major to a newer."""
import pytest

from cases.copy import clone, contents, skipped
from cases.faithful import ANN, ROLES, SCHEMA, globals_of, notes_seen, schema_of
from support.harness import BUILD, Home, query

BIN_DIRS = {major: (BUILD / "postgres" / str(major) / "bin").resolve() for major in (13, 17, 18)}


@pytest.fixture(scope="module")
def majors():
    if not all((bin_dir / "postgres").exists() for bin_dir in BIN_DIRS.values()):
        pytest.skip("no Postgres 13, 17 and 18: `make test-interop` fetches them with micromamba")
    with Home(**{f"PGSANDBOX_POSTGRES_{major}_BIN_DIR": str(bin_dir)
                 for major, bin_dir in BIN_DIRS.items()}) as made:
        yield made


def fill(url):
    """Builds the application as `postgres`, so that none of it names the sandbox's role."""
    query(url, "SET ROLE postgres;" + ROLES)
    query(url, SCHEMA, options="-c role=postgres")
    query(url, "ALTER SCHEMA public OWNER TO auth_admin; TRUNCATE ddl_log")


def privileges_on_public(url):
    return sorted(query(url, """
        SELECT nspowner::regrole::text, grantee::regrole::text, privilege_type
        FROM pg_namespace, aclexplode(nspacl) WHERE nspname = 'public'"""))


@pytest.mark.parametrize("old, new", [(13, 13), (13, 18), (17, 18), (18, 18)])
def test_roles_owners_and_policies_arrive(majors, old, new):
    with majors.sandbox(postgresVersion=str(old), superuser=True) as box:
        source = box.url()
        fill(source)
        with clone(majors, source, postgresVersion=str(new), dedicated=True) as copy:
            url = copy.url()
            # From 17, ANALYZE runs an index's function under no search path, in the source too.
            assert skipped(copy) == ([("statistics", "public.tags")] if new >= 17 else [])
            assert globals_of(url) == globals_of(source)
            assert contents(url) == contents(source)
            assert privileges_on_public(url) == privileges_on_public(source)
            assert notes_seen(url, "authenticated", ANN) == [1, 3]
            assert query(url, "SELECT pg_has_role('authenticator', 'anon', 'USAGE')") == [(False,)]
            if old == new:
                # Before 15, the grants on the schema public may come in another order.
                assert (sorted(schema_of(url, BIN_DIRS[new]))
                        == sorted(schema_of(source, BIN_DIRS[new])))


def test_what_only_newer_majors_have(majors):
    with majors.sandbox(postgresVersion="17", superuser=True) as box:
        query(box.url(), """
            CREATE ROLE team; CREATE ROLE ann NOINHERIT;
            GRANT team TO ann WITH INHERIT TRUE, SET FALSE;
            GRANT SET ON PARAMETER log_statement TO ann;
            CREATE TABLE logins (version text);
            CREATE FUNCTION count_login() RETURNS event_trigger LANGUAGE plpgsql
                AS 'BEGIN INSERT INTO public.logins VALUES (version()); END';
            CREATE EVENT TRIGGER greet ON login EXECUTE FUNCTION count_login()""")
        with clone(majors, box.url(), postgresVersion="18", dedicated=True) as copy:
            logins = 2  # get_connection_string tries the password, and then this test logs in
            assert query(copy.url(), """
                SELECT pg_has_role('ann', 'team', 'USAGE'), pg_has_role('ann', 'team', 'SET'),
                       has_parameter_privilege('ann', 'log_statement', 'SET'), count(*)
                FROM logins WHERE version = version()""") == [(True, False, True, logins)]
