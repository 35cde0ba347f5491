"""A caller's URL gets in by a password that the caller knows, and in no other way."""
import socket
from urllib.parse import quote

import pytest

from support.certificates import make_certificate
from support.harness import Sandbox, Server, query
from support.relay import Relay

pytestmark = pytest.mark.halved

RULES = """local all all trust
hostssl all tls_only all scram-sha-256
hostnossl all tls_only all trust
host all open all trust
host all all all scram-sha-256
"""
SETUP = "CREATE TABLE t AS SELECT {} AS n; GRANT SELECT ON t TO PUBLIC"


@pytest.fixture(scope="module")
def trusting(tmp_path_factory):
    certificate = tmp_path_factory.mktemp("tls") / "server.crt"
    key = make_certificate(certificate, "localhost")
    with Server(["ssl=on", "log_statement=all", "log_line_prefix=%u:"],
                {"pg_hba.conf": RULES, "server.crt": certificate.read_text(),
                 "server.key": key.read_text()}) as made:
        made.path.chmod(0o755)  # for its socket
        made.sql("CREATE ROLE open LOGIN; CREATE ROLE tls_only LOGIN PASSWORD 'secret'")
        made.sql(SETUP.format(1))
        yield made


@pytest.mark.sampled(2)
@pytest.mark.parametrize("login", ["open", "open:anything"])
@pytest.mark.parametrize("route", ["socket", "tcp"])
def test_a_server_that_asks_for_no_password_is_refused(shared_home, trusting, login, route):
    host = "127.0.0.1" if route == "tcp" else quote(str(trusting.path), safe="")
    url = f"postgresql://{login}@{host}:{trusting.port}/postgres"
    log = trusting.path / "log"
    before = log.read_text().count("open:LOG")
    error = shared_home.error("clone_database", sourceDatabaseUrl=url)
    assert error["code"] == "postgres_auth_failed" and "asked for no password" in error["message"]
    assert log.read_text().count("open:LOG") == before

    with shared_home.mcp(env={"PGSANDBOX_SOURCE_APP_URL": url}) as mcp, \
            Sandbox(mcp, mcp.ok("clone_database", source="app")) as copy:
        assert copy.value("TABLE t") == 1
    assert log.read_text().count("open:LOG") > before


def test_a_wrong_password_does_not_fall_back_on_trust_without_tls(shared_home, trusting):
    assert query(trusting.url("tls_only", "wrong"), "TABLE t") == [(1,)]  # as libpq does
    assert shared_home.error("clone_database", sourceDatabaseUrl=trusting.url("tls_only", "wrong")
                             )["code"] == "postgres_auth_failed"
    with Sandbox(shared_home, shared_home.ok(
            "clone_database", sourceDatabaseUrl=trusting.url("tls_only", "secret"))) as copy:
        assert copy.value("TABLE t") == 1


def test_no_connection_of_a_clone_goes_on_to_a_host_that_trusts(shared_home, server, trusting):
    """The first host asks for a password, and goes away after one connection more each time."""
    def choose(client):
        if client == served:
            first.listener.shutdown(socket.SHUT_RDWR)
        return server.port

    server.sql("CREATE ROLE open LOGIN PASSWORD 'secret'")
    for number, each in enumerate((trusting, server)):
        each.sql("CREATE DATABASE two_hosts")
        each.sql(SETUP.format(number), dbname="two_hosts")
    for served in range(1, 20):
        with Relay(choose) as first:
            answer = shared_home.call("clone_database", sourceDatabaseUrl=(
                f"postgresql://open:secret@127.0.0.1:{first.port},127.0.0.1:{trusting.port}"
                "/two_hosts?sslmode=disable"))
        if answer["ok"]:
            break
    with Sandbox(shared_home, answer["result"]) as copy:
        assert served > 1 and copy.value("TABLE t") == 1
