"""Stored role passwords, and metadata that another version wrote."""
import uuid
from urllib.parse import urlsplit

import pytest

from support.harness import Home, Server, query
from support.old_home import BASELINE_TABLES, encrypt_v1

pytestmark = pytest.mark.halved


def stored(home, db):
    return home.admin("SELECT role_password FROM pgsandbox_databases WHERE database_id = %s",
                      [db.id])[0][0]


def assert_mended_by_reset(db, code):
    for error in (db.error("get_connection_string"), db.sql_error("SELECT 1")):
        assert error["code"] == code and "resetPassword" in error["hint"]
    reset = db.ok("get_connection_string", resetPassword=True, includeCredentials=True)
    assert query(reset["connectionString"], "SELECT 1") == [(1,)]
    assert db.url() == reset["connectionString"] and db.value("SELECT 1") == 1


def test_a_password_is_stored_encrypted_and_forgotten_on_delete(db, shared_home):
    password, value = urlsplit(db.url()).password, stored(shared_home, db)
    assert value.startswith("v2:") and password not in value
    db.ok("delete_database")
    assert stored(shared_home, db) == ""


def test_the_key_is_the_admins_password_and_nothing_else():
    with Server() as server, Home(PGSANDBOX_ADMIN_DATABASE_URL=server.url()) as here:
        db = here.sandbox()
        password, old_port = urlsplit(db.url()).password, server.port
        while server.port == old_port:
            server.stop()
            server.start()
        with Home(PGSANDBOX_ADMIN_DATABASE_URL=server.url() + "?sslmode=disable") as db.tools:
            assert urlsplit(db.url()).password == password and db.value("SELECT 1") == 1
        server.sql("ALTER ROLE postgres PASSWORD 'rotated'")
        with Home(PGSANDBOX_ADMIN_DATABASE_URL=server.url(password="rotated")) as db.tools:
            assert_mended_by_reset(db, "password_unreadable")


@pytest.mark.parametrize("form", ["v1", "plaintext"])
def test_the_baselines_tables_and_values_are_read(server, form):
    assert encrypt_v1("postgres://u:p@127.0.0.1:65432/postgres?sslmode=disable", "secret") == \
        "v1:AAECAwQFBgcICQoL:ABlhlzF2LRuYeQkyeN3SQO9s4SZ0pw"
    url, id, name = server.new_admin("SUPERUSER"), str(uuid.uuid4()), f"old_{form}"
    server.sql(f"CREATE ROLE {name} LOGIN PASSWORD 'se/cr@t'")
    server.sql(f"CREATE DATABASE {name} OWNER {name}")
    query(url, BASELINE_TABLES)
    query(url, "INSERT INTO pgsandbox_databases (database_id, profile_name, database_name, "
               "role_name, role_password, expires_at) VALUES (%s, 'default', %s, %s, %s, now())",
          [id, name, name, encrypt_v1(url, "se/cr@t") if form == "v1" else "se/cr@t"])
    with Home(PGSANDBOX_ADMIN_DATABASE_URL=url) as home:
        assert home.ok("run_sql", databaseId=id, sql="SELECT 1 AS n")["rows"] == [{"n": 1}]
        ((value,),) = query(url, "SELECT role_password FROM pgsandbox_databases")
        assert value.startswith("v1:" if form == "v1" else "v2:")
        shown = home.ok("get_connection_string", databaseId=id, includeCredentials=True)
        assert query(shown["connectionString"], "SELECT current_user") == [(name,)]
        assert home.ok("cleanup_expired")["deleted"] == [id]


def test_a_value_that_cannot_be_decrypted(mcp, db, shared_home):
    good = stored(shared_home, db)
    with mcp.sandbox() as other:
        of_another = stored(shared_home, other)
    for value in (good[:-4], of_another, encrypt_v1("postgres://elsewhere", "x"), "", "v1:",
                  "v1:!:!", "v2:", "v2:1", "v2:1::", "v2:99999999999:a:b", "v9:a:b", "x" * 5000):
        shared_home.admin("UPDATE pgsandbox_databases SET role_password = %s "
                          "WHERE database_id = %s", [value, db.id])
        assert db.error("get_connection_string")["code"] == "password_unreadable", value
    assert_mended_by_reset(db, "password_unreadable")


@pytest.mark.parametrize("password", ["'mine'", "NULL"])
def test_a_password_that_the_role_changed(db, shared_home, password):
    before = db.url()
    db.sql(f"ALTER ROLE CURRENT_USER PASSWORD {password}")
    assert_mended_by_reset(db, "postgres_auth_failed")
    assert db.url() != before
    assert shared_home.admin("SELECT count(*) FROM pgsandbox_events WHERE database_id = %s AND "
                             "event_type = 'reset_password'", [db.id]) == [(1,)]


def test_parallel_resets_leave_a_password_that_works(mcp, db):
    calls = [mcp.begin("get_connection_string", databaseId=db.id, resetPassword=True)
             for _ in range(6)]
    assert [mcp.finish(call)["errors"] for call in calls] == [[]] * 6
    assert db.value("SELECT 1") == 1


@pytest.mark.parametrize("change", ["SELECT 1", "DROP TABLE pgsandbox_events"])
def test_a_newer_format_is_refused_and_left_as_it_is(server, change):
    url = server.new_admin()
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1"
    with Home(PGSANDBOX_ADMIN_DATABASE_URL=url) as home, home.mcp() as connected:
        db = connected.sandbox()
        query(url, f"UPDATE pgsandbox_format SET version = 2; {change}")
        before = query(url, tables)
        for error in (db.error("delete_database"), home.error("create_database"),
                      home.error("list_databases"), home.error("cleanup_expired")):
            assert error["code"] == "unsupported_format" and "format 2" in error["message"]
        assert query(url, tables) == before
