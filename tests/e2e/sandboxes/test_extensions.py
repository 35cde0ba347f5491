"""`extensions` on creation, and list_extensions."""
import json
import uuid

import psycopg2
import pytest

from cases.template import copies_of
from support.harness import MAJOR, Server, query

URL, ALLOWED = "PGSANDBOX_ADMIN_DATABASE_URL", "PGSANDBOX_ALLOWED_EXTENSIONS"
OWNERS = "SELECT extname, extowner::regrole::text FROM pg_extension WHERE extname <> 'plpgsql'"
POWERS = """SELECT rolsuper OR rolcreatedb OR rolcreaterole OR rolreplication OR rolbypassrls
                OR EXISTS (SELECT FROM pg_auth_members WHERE member = r.oid
                           AND pg_get_userbyid(roleid) <> current_database())
            FROM pg_roles r WHERE rolname = current_user"""


def refusal(tools, as_admin, extensions):
    """The error of a creation that has left no database, role or live row."""
    hint = uuid.uuid4().hex[:12]
    error = tools.error("create_database", nameHint=hint, owner=hint, extensions=extensions)
    assert as_admin("SELECT datname FROM pg_database WHERE datname ~ %s UNION ALL "
                    "SELECT rolname FROM pg_roles WHERE rolname ~ %s", [hint, hint]) == []
    assert tools.ok("list_databases", owner=hint, includeExpired=True)["databases"] == []
    return error


def events(admin_url, kind):
    return [details for (details,) in query(
        admin_url, "SELECT details FROM pgsandbox_events WHERE event_type = %s "
        "ORDER BY created_at", [kind])]


def test_trusted_ones_need_no_permission_and_belong_to_the_role(client):
    with client.sandbox(extensions=[" HStore ", "citext", "hstore", "uuid-ossp"]) as db:
        assert db.created["installedExtensions"] == ["hstore", "citext", "uuid-ossp"]
        assert dict(query(db.url(), OWNERS)) == dict.fromkeys(["hstore", "citext", "uuid-ossp"],
                                                              db.role)
        assert db.value("SELECT 'a'::citext = 'A' AND 'k=>v'::hstore ? 'k'") is True
        db.sql("DROP EXTENSION hstore")
        assert query(db.url(), POWERS) == [(False,)]


def test_an_allowed_one_is_installed_by_the_admin(home, server):
    home.env.update({URL: server.new_admin("SUPERUSER"), ALLOWED: "tsm_system_rows,moddatetime"})
    with home.sandbox(extensions=["moddatetime", "tsm_system_rows"], owner="ann") as db:
        assert dict(query(db.url(), OWNERS)) == {"moddatetime": f"admin{server.admins}",
                                                 "tsm_system_rows": db.role}
        assert query(db.url(), POWERS) == [(False,)]
        assert db.value("""
            CREATE TABLE t (at timestamp); INSERT INTO t VALUES (NULL);
            CREATE TRIGGER m BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION moddatetime(at);
            UPDATE t SET at = NULL RETURNING at IS NOT NULL""") is True
        assert db.sql_error("CREATE EXTENSION pageinspect")["code"] == "permission_denied"
    assert sorted((each["extension"], each["outcome"], each["actor"], each["operation"])
                  for each in events(home.env[URL], "extension_install")) == [
        (name, "installed", "ann", "create_database")
        for name in ("moddatetime", "tsm_system_rows")]
    (created,) = events(home.env[URL], "create_database")
    assert created["installedExtensions"] == ["moddatetime", "tsm_system_rows"]


@pytest.mark.parametrize("extensions, code, named", [
    (["citext", "pageinspect"], "extension_not_allowed", "pageinspect"),
    (["citext", "no_such_thing"], "invalid_extensions", "no_such_thing"),
    (['a"; DROP TABLE t; --'], "invalid_extensions", ""),
    ([" "], "invalid_extensions", ""),
    (["a" * 64], "invalid_extensions", ""),
    ([f"e{n}" for n in range(26)], "invalid_extensions", "25"),
])
def test_refusals(mcp, shared_home, extensions, code, named):
    error = refusal(mcp, shared_home.admin, extensions)
    assert (error["code"], error["category"]) == (code, "validation") and named in error["message"]


def test_repeats_do_not_count_against_the_limit(mcp):
    with mcp.sandbox(extensions=["citext"] * 26 + ["plpgsql"]) as db:
        assert db.created["installedExtensions"] == ["citext", "plpgsql"]


@pytest.mark.slow
def test_what_an_extension_requires_comes_with_it(home, server):
    home.env.update({URL: server.new_admin("SUPERUSER"), ALLOWED: "earthdistance"})
    for extensions in (["earthdistance"], ["earthdistance", "cube"]):
        with home.sandbox(extensions=extensions) as db:
            assert set(dict(query(db.url(), OWNERS))) == {"cube", "earthdistance"}
            assert db.value("SELECT earth_distance(ll_to_earth(0, 0), ll_to_earth(0, 1)) > 0")


def test_statement_statistics_can_be_queried(mcp):
    with mcp.sandbox(extensions=["pg_stat_statements"]) as db:
        db.sql("CREATE TABLE noticed (n int); SELECT n FROM noticed")
        assert db.value("SELECT calls::int FROM pgsandbox.pg_stat_statements "
                        "WHERE query = 'SELECT n FROM noticed'") == 1
        assert query(db.url(), POWERS) == [(False,)]


def test_statement_statistics_that_are_not_preloaded_roll_back(home, server):
    home.env.update({URL: server.new_admin("SUPERUSER"), ALLOWED: "pg_stat_statements"})
    error = refusal(home, server.sql, ["citext", "pg_stat_statements"])
    assert error["code"] == "extension_setup_required" and "pg_stat_statements" in error["message"]
    assert (error["resolvedProfile"], error["resolvedPostgresVersion"]) == ("default", str(MAJOR))


@pytest.mark.slow
def test_a_failed_install_rolls_back(home):
    with Server() as own:
        own.sql("CREATE DOMAIN citext AS text", dbname="template1")
        own.sql("CREATE FUNCTION moddatetime() RETURNS int LANGUAGE sql AS 'SELECT 1'",
                dbname="template1")
        own.sql("UPDATE pg_database SET datname = 'clean' WHERE datname = 'template0'")
        own.sql("CREATE DATABASE template0 TEMPLATE template1 IS_TEMPLATE true")
        home.env.update({URL: own.new_admin("SUPERUSER"), ALLOWED: "moddatetime"})
        for name in ("citext", "moddatetime"):
            error = refusal(home, own.sql, ["hstore", name])
            assert error["code"] == "invalid_extensions" and "already exists" in error["message"]
        assert [(each["errorCode"], each["databaseCleanupSucceeded"], each["roleCleanupSucceeded"])
                for each in events(home.env[URL], "create_database_rolled_back")
                ] == [("invalid_extensions", True, True)] * 2
        assert {each["outcome"]
                for each in events(home.env[URL], "extension_install")} == {"rolled_back"}


def test_an_admin_that_is_no_superuser(home, server):
    home.env.update({URL: server.new_admin(), ALLOWED: "moddatetime"})
    with home.sandbox(extensions=["citext"]) as db:
        assert query(db.url(), OWNERS) == [("citext", db.role)]
        assert {"name": "citext", "version": db.value(
            "SELECT extversion FROM pg_extension WHERE extname = 'citext'")
        } in db.ok("list_extensions")["installedExtensions"]
    error = refusal(home, server.sql, ["citext", "moddatetime"])
    assert error["code"] in ("invalid_extensions", "extension_setup_required")
    assert "moddatetime" in error["message"] and "superuser" in json.dumps(error)


def test_no_other_role_can_connect_afterwards(mcp, db):
    with mcp.sandbox(extensions=["pg_stat_statements", "citext"]) as other:
        with pytest.raises(psycopg2.OperationalError, match="pg_hba.conf rejects"):
            query(db.url(), "SELECT 1", dbname=other.name)
        assert not other.value(
            "SELECT has_database_privilege('public', current_database(), 'CONNECT')")


def test_list_extensions_of_a_profile(client, shared_home):
    result = client.ok("list_extensions")
    assert [result[key] for key in (
        "scope", "profile", "resolvedProfile", "resolvedPostgresVersion", "databaseId",
        "databaseName", "installedExtensions")] == ["profile", "local", "local", str(MAJOR), None,
                                                    None, []]
    assert [(each["name"], each["defaultVersion"], each["installedVersion"], each["comment"])
            for each in result["availableExtensions"]] == shared_home.admin(
        "SELECT name, default_version, NULL, comment FROM pg_available_extensions ORDER BY name")


def test_list_extensions_of_a_sandbox(client):
    with client.sandbox(extensions=["hstore"]) as db:
        db.sql("CREATE EXTENSION citext")
        result = db.ok("list_extensions")
        assert result == client.ok("list_extensions", databaseName=db.name)
        installed = query(db.url(), "SELECT extname, extversion FROM pg_extension ORDER BY 1")
    assert (result["scope"], result["databaseId"], result["databaseName"]) == (
        "sandbox", db.id, db.name)
    assert [(each["name"], each["version"]) for each in result["installedExtensions"]] == installed
    assert [(each["name"], each["installedVersion"]) for each in result["availableExtensions"]
            if each["installedVersion"]] == installed
    assert db.error("list_extensions")["code"] == "database_not_found"


@pytest.mark.slow
def test_pg_stat_statements_keeps_out_of_public(mcp):
    """Tools that push a schema try to drop whatever they find there."""
    in_public = ("SELECT count(*)::int FROM pg_depend WHERE refobjid = "
                 "'public'::regnamespace AND refclassid = 'pg_namespace'::regclass")
    with mcp.sandbox(extensions=["pg_stat_statements"]) as box:
        box.sql("DROP SCHEMA public; CREATE SCHEMA public")
        box.ok("reset_database")
        for copy in copies_of(mcp, box):
            with copy:
                assert copy.value(in_public) == 0
                if "source" not in copy.created:  # a clone leaves the extension out
                    copy.sql("TABLE pgsandbox.pg_stat_statements")
