"""Logging in: the wait for a server, refusals, and proxies that are no poolers."""
import contextlib
import json
import socket

import psycopg2
import pytest

from support.certificates import make_certificate
from support.harness import Home, Sandbox, Server, query
from support.profiles import URL, assert_works
from support.relay import Relay


@pytest.mark.slow
@pytest.mark.parametrize("query", ["", "?connect_timeout=2"])
def test_a_server_that_never_answers_is_given_up(query):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://admin:secret@127.0.0.1:{silent.getsockname()[1]}/postgres{query}"
        with Home(PGSANDBOX_ADMIN_DATABASE_URL=url) as home:
            (error,) = home.envelope("list-databases")["errors"]
    assert error["code"] == "postgres_connection_failed"
    assert error["message"].endswith("timeout expired")


@contextlib.contextmanager
def dead_port(accepts):
    """One that takes connections and says nothing, or whose full queue drops every SYN."""
    with socket.create_server(("127.0.0.1", 0), backlog=8 if accepts else 0) as listener, \
            socket.create_connection(listener.getsockname()):
        yield listener.getsockname()[1]


@pytest.mark.slow
@pytest.mark.parametrize("accepts", [True, False])
def test_the_next_host_is_tried_after_one_that_does_not_answer(home, server, accepts):
    with dead_port(accepts) as port:
        home.env["PGSANDBOX_SOURCE_APP_URL"] = home.env[URL] = \
            server.new_admin().replace("@", f"@127.0.0.1:{port},") + "?connect_timeout=2"
        home.ok("list_databases")
        home.ok("list_tables", source="app")


@pytest.mark.slow
def test_an_address_that_drops_packets_is_named_as_a_timeout(home):
    with dead_port(accepts=False) as port:
        home.env[URL] = f"postgresql://admin:secret@127.0.0.1:{port}/postgres?connect_timeout=2"
        assert f"port {port} failed: timeout expired" in home.error("list_databases")["message"]


@pytest.fixture(scope="module")
def tls_server(tmp_path_factory):
    """With TLS on offer, libpq itself would send a refused password again without it."""
    certificate = tmp_path_factory.mktemp("tls") / "server.crt"
    key = make_certificate(certificate, "localhost")
    with Server(["ssl=on"], {"server.crt": certificate.read_text(),
                             "server.key": key.read_text()}) as made:
        yield made


@pytest.mark.sampled(5)
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("tool, arguments", [
    ("list_databases", {}), ("create_database", {}), ("create_database", {"profile": "auto"}),
    ("doctor", {}), ("list_tables", {"databaseName": "any"}), ("list_tables", {"source": "app"}),
    ("clone_database", {"source": "app"})])
def test_a_wrong_password_is_tried_once(shared_home, tls_server, host, tool, arguments):
    def failures():
        return (tls_server.path / "log").read_text().count("password authentication failed")

    before, url = failures(), tls_server.url(password="wrong").replace("127.0.0.1", host)
    with shared_home.mcp(env={"PGSANDBOX_SOURCE_APP_URL" if "source" in arguments else URL: url}) \
            as mcp:
        assert "password authentication failed" in json.dumps(mcp.call(tool, **arguments))
    assert failures() == before + 1


def test_a_refusal_has_its_sqlstate_and_a_plain_message(home, server):
    for url, sqlstate, words in [
            (server.url(password="wrong"), "28P01",
             'password authentication failed for user "postgres"'),
            (server.url(database="absent"), "3D000", 'database "absent" does not exist')]:
        home.env[URL] = url
        error = home.error("list_databases")
        assert error["sqlstate"] == sqlstate and error["message"].endswith(f"FATAL:  {words}")


@pytest.mark.slow
@pytest.mark.parametrize("own_keys, ending", [
    (False, ""), (True, ""), (True, "?application_name=caf%C3%A9" + "x" * 70)])
def test_a_proxy_that_pools_nothing_is_not_refused(home, server, own_keys, ending):
    direct = server.new_admin()
    query(direct, "CREATE TABLE kept AS SELECT 7 AS n")
    with Relay(lambda _: server.port, own_keys) as relay:
        url = direct.replace(f":{server.port}/", f":{relay.port}/") + ending
        with contextlib.closing(psycopg2.connect(url)) as conn, conn.cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            assert (cursor.fetchone()[0] != conn.get_backend_pid()) == own_keys
        home.env[URL] = url
        assert_works(home)
        home.env[URL] = server.new_admin()
        with Sandbox(home, home.ok("clone_database", sourceDatabaseUrl=url)) as copy:
            assert copy.value("TABLE kept") == 7


def test_a_command_gets_every_option_of_its_url_as_a_variable(home, server, tmp_path):
    options = {"PGCHANNELBINDING": ("channel_binding", "disable"),
               "PGTARGETSESSIONATTRS": ("target_session_attrs", "read-write"),
               "PGSSLCRLDIR": ("sslcrldir", "/nonexistent"), "PGSSLSNI": ("sslsni", "0"),
               "PGSSLMINPROTOCOLVERSION": ("ssl_min_protocol_version", "TLSv1.3"),
               "PGGSSENCMODE": ("gssencmode", "disable"), "PGAPPNAME": ("application_name", "app"),
               "PGCONNECT_TIMEOUT": ("connect_timeout", "33")}
    home.env[URL] = server.new_admin() + "?" + "&".join(map("=".join, options.values()))
    shown = home.run("with-database", "--", "env", cwd=tmp_path, check=True).stdout.splitlines()
    assert {f"{name}={value}" for name, (_, value) in options.items()} <= set(shown)


def test_a_variable_that_the_command_gets_is_not_called_dropped(home, server, tmp_path):
    home.env[URL] = server.new_admin() + "?sslsni=1&application_name=app"
    same = {"PGCHANNELBINDING": "disable", "PGSSLCRLDIR": str(tmp_path),
            "PGSSLCRL": str(tmp_path / "absent")}
    done = home.run("with-database", "--", "env", cwd=tmp_path, check=True,
                    env={**same, "PGAPPNAME": "mine", "PGSERVICEFILE": "/nonexistent"})
    assert {f"{name}={value}" for name, value in same.items()} <= set(done.stdout.splitlines())
    assert f"values of them: PGAPPNAME, {URL}, PGSERVICEFILE." in done.stderr
