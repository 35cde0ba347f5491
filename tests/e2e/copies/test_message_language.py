"""A copy fails with the same code whatever language the server and the user speak."""
import contextlib
import os
import select
import socket
import tempfile
import threading
from pathlib import Path

import psycopg2
import pytest

from cases.copy import clone
from support.harness import Home, Server, query
from support.profiles import URL

pytestmark = pytest.mark.halved

GERMAN = "de_DE.UTF-8"


@pytest.fixture(scope="module", params=["C", GERMAN])
def site(request):
    """A server whose messages are in one language, and a user of that language who copies there."""
    with tempfile.TemporaryDirectory() as locales, Home() as home:
        # gettext goes by a locale's name, so libc's C.UTF-8 under another name will do.
        os.chmod(locales, 0o755)
        Path(locales, GERMAN).symlink_to("/usr/lib/locale/C.utf8")
        with Server(env={"LOCPATH": locales}) as server:
            try:
                server.sql(f"SET lc_messages = '{request.param}'; SELECT 1 / 0")
            except psycopg2.Error as error:
                if request.param == GERMAN and "Division durch Null" not in str(error):
                    pytest.skip("this Postgres has no German messages")
            server.stop()
            server.settings = [f"lc_messages={request.param}"]
            server.start()
            home.env.update({URL: server.new_admin(), "LOCPATH": locales, "LANG": request.param,
                             "LC_ALL": request.param})
            yield home, server


@pytest.mark.sampled(1)
@pytest.mark.parametrize("hidden", [
    "CREATE TABLE t ()",
    "CREATE TABLE t (); GRANT SELECT ON t TO PUBLIC; ALTER TABLE t ENABLE ROW LEVEL SECURITY",
    "CREATE SCHEMA s; CREATE TABLE s.t (); GRANT SELECT ON s.t TO PUBLIC",
    "CREATE SEQUENCE s",
    "SELECT lo_create(0)"])
def test_what_the_role_cannot_read(site, hidden):
    home, server = site
    source = server.new_admin()
    server.sql(hidden, dbname=source.rpartition("/")[2])
    error = home.error("clone_database", sourceDatabaseUrl=source)
    assert error["code"] == "permission_denied" and "bypass any row security" in error["hint"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("verdict, code", [
    ("false", "constraint_violation"), ("1 / (n - 1) = 0", "restore_failed"),
    ("pg_catalog.pg_read_file('PG_VERSION') = ''", "permission_denied")])
def test_a_row_that_the_copy_refuses(site, verdict, code):
    home, server = site
    source = server.new_admin()
    query(source, f"""CREATE FUNCTION holds(n int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN
                          IF current_database() ~ '^admin' THEN RETURN true; END IF;
                          RETURN {verdict};
                      END $$;
                      CREATE TABLE t (n int CHECK (public.holds(n))); INSERT INTO t VALUES (1)""")
    assert home.error("clone_database", sourceDatabaseUrl=source)["code"] == code


@pytest.mark.sampled(1)
def test_rows_and_names_that_look_like_a_script(site):
    home, server = site
    source, name = server.new_admin(), '"a;\n\\.\n\'"'
    query(source, rf"""CREATE TABLE {name} (id serial, "b;'" text);
                       INSERT INTO {name} VALUES (DEFAULT, '\.'), (DEFAULT, '-- x;');
                       SELECT lo_from_bytea(7777, 'it''s;')""")
    with clone(home, source) as copy:
        assert copy.value(f"SELECT array_agg(t.\"b;'\" ORDER BY id) FROM {name} t") == [
            "\\.", "-- x;"]
        assert copy.value(f"INSERT INTO {name} DEFAULT VALUES RETURNING id") == 3
        assert copy.value("SELECT convert_from(lo_get(7777), 'UTF8')") == "it's;"


@pytest.mark.slow
def test_pg_dump_waits_for_a_connection(site):
    """The role has no connection free at the moment when pg_dump first logs in."""
    home, server = site
    source = server.new_admin()
    role, refusals = source.rpartition("/")[2], []
    query(source, "CREATE TABLE t AS SELECT 7 AS n")

    def carry(client):
        with client, socket.create_connection(("127.0.0.1", server.port)) as backend:
            while data := (end := select.select([client, backend], [], [])[0][0]).recv(65536):
                if b"application_name\0pg_dump" in data and not refusals:
                    server.sql(f"ALTER ROLE {role} CONNECTION LIMIT 0")
                    refusals.append(0)
                if end is backend and b"C53300\0" in data:
                    refusals[0] += 1
                    if refusals[0] == 3:
                        server.sql(f"ALTER ROLE {role} CONNECTION LIMIT -1")
                (backend if end is client else client).sendall(data)

    def relay(door):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=carry, args=(door.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as door:
        threading.Thread(target=relay, args=(door,), daemon=True).start()
        with clone(home, source.replace(f":{server.port}/", f":{door.getsockname()[1]}/")) as copy:
            assert copy.value("TABLE t") == 7 and refusals == [3]
        door.shutdown(socket.SHUT_RDWR)


@pytest.mark.slow
def test_hints_that_name_an_input(site):
    home, _ = site
    with home.mcp(env={"PGSANDBOX_ALLOWED_EXTENSIONS": "pg_prewarm"}) as mcp, mcp.sandbox() as box:
        for sql in ("CREATE ROLE anon", "GRANT USAGE ON SCHEMA public TO anon", "TABLE pg_authid"):
            assert "(--superuser)" in box.sql_error(sql)["hint"]
        assert "(--extension pg_prewarm)" in box.sql_error("CREATE EXTENSION pg_prewarm")["hint"]
