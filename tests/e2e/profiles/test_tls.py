"""TLS to a profile's server and to a source."""
import contextlib
import select
import shutil
import socket
import subprocess
import threading
from urllib.parse import quote

import pytest

from support import kernel
from support.certificates import make_certificate
from support.harness import Server, wait_until
from support.profiles import URL, assert_works, configure_sources

pytestmark = pytest.mark.halved


def openssl(home, arguments):
    return subprocess.run(["openssl", *arguments.split()], cwd=home.path, check=True,
                          capture_output=True, text=True).stdout


def certify(home, name, subject=None, authority=None):
    path = home.path / f"{name}.crt"
    signer = ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key"] if authority else []
    make_certificate(path, subject or name, *signer)
    return path


def serve(certificate):
    return Server(["ssl=on", "log_connections=on"],
                  {"server.crt": certificate.read_text(),
                   "server.key": certificate.with_suffix(".key").read_text()})


def replace(path, text):
    """By a new file, as whatever renews certificates does."""
    renewed = path.with_name("renewed")
    renewed.touch(0o600)
    renewed.write_text(text)
    renewed.replace(path)


def end_sessions(server):
    wait_until(lambda: not server.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE application_name LIKE 'pgsandbox%'"), "the workers have to log in again")


def test_tls_is_verified_for_the_admin_and_for_sql(home):
    ours, theirs = certify(home, "ours"), certify(home, "theirs")
    with serve(certify(home, "localhost", authority="ours")) as server:
        by_address = server.url() + "?sslmode=verify-full"
        by_name = by_address.replace("127.0.0.1", "localhost") + "&hostaddr=127.0.0.1"
        for url, authority, why in ((by_name, theirs, "verify failed"),
                                    (by_address, ours, "does not match")):
            home.env[URL] = f"{url}&sslrootcert={quote(str(authority))}"
            assert why in home.error("create_database")["message"]
        home.env[URL] = f"{by_name}&sslrootcert={quote(str(ours))}"
        assert "sslmode=verify-full" in assert_works(home).created["connectionStringRedacted"]
        with home.mcp() as mcp:
            mcp.ok("list_databases")
            replace(ours, ours.read_text())
            end_sessions(server)
            if kernel.landlock_abi():  # the running admin worker may open only the old file
                stale = mcp.error("list_databases")
                assert stale["message"].endswith('ours.crt": Permission denied')
            mcp.ok("list_databases")
        (home.path / ".postgresql").mkdir()
        default = home.path / ".postgresql/root.crt"
        default.write_text(ours.read_text())
        home.env[URL] = by_name
        with home.mcp() as mcp, mcp.sandbox() as db:
            assert db.value("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()") is True
            db.sql("RESET ALL")  # which ends a kept session
            default.write_text(theirs.read_text())
            assert "verify failed" in db.sql_error("SELECT 1")["message"]
            default.write_text(ours.read_text())


def test_tls_with_an_authority_and_a_client_certificate(home):
    def login(**options):
        options = {"sslmode": "verify-full", "sslrootcert": "server.crt", "sslcert": "client.crt",
                   "sslkey": "client.key", **options}
        configure_sources(home, {
            "tls": f"postgresql://reader@127.0.0.1:{server.port}/postgres?"
                   + "&".join(f"{key}={value}" for key, value in options.items())})
        return home.call("run_sql", source="tls",
                         sql="SELECT client_dn FROM pg_stat_ssl WHERE pid = pg_backend_pid()")

    certify(home, "server", "127.0.0.1")
    certify(home, "client", "reader")
    openssl(home, "pkey -in client.key -aes128 -passout pass:phrase -out locked.key")
    shutil.copyfile(home.path / "client.key", home.path / "open.key")
    (home.path / "open.key").chmod(0o644)
    files = {name: (home.path / name).read_text()
             for name in ("server.crt", "server.key", "client.crt")}
    files["pg_hba.conf"] = "hostssl all reader all cert\nhost all postgres all scram-sha-256\n"
    with Server(["ssl=on", "ssl_ca_file=client.crt"], files) as server:
        server.sql("CREATE ROLE reader LOGIN")
        for options in ({}, {"sslkey": "locked.key", "sslpassword": "phrase"}):
            assert login(**options)["result"]["rows"] == [{"client_dn": "/CN=reader"}]
        for options, cause in [({"sslrootcert": "client.crt"}, "certificate verify failed"),
                               ({"sslkey": "open.key"}, "group or world access"),
                               ({"sslkey": "absent.key"}, "absent.key"),
                               ({"sslkey": "locked.key"}, "could not load private key")]:
            assert cause in login(**options)["errors"][0]["message"]
        assert login()["ok"]
        with home.mcp() as mcp:
            mcp.ok("list_tables", source="tls")
            replace(home.path / "client.key", (home.path / "client.key").read_text())
            if kernel.landlock_abi():  # the running admin worker may open only the old file
                stale = mcp.error("list_tables", source="tls")
                assert stale["message"].endswith('client.key": Permission denied')
            mcp.ok("list_tables", source="tls")


@pytest.fixture
def revocable(home):
    """A server, a revocation list that spares it, and one that names it."""
    certify(home, "ca")
    (home.path / "index").touch()
    (home.path / "ca.conf").write_text("[ca]\ndefault_ca = own\n[own]\ndatabase = index\n")
    authority = "ca -config ca.conf -cert ca.crt -keyfile ca.key -md sha256"
    with serve(certify(home, "server", "127.0.0.1", "ca")) as server:
        server.sparing = openssl(home, f"{authority} -gencrl -crldays 1")
        openssl(home, f"{authority} -revoke server.crt")
        server.revoking = openssl(home, f"{authority} -gencrl -crldays 1")
        server.admin = f"{server.new_admin()}?sslmode=verify-full&sslrootcert=ca.crt"
        yield server


@pytest.mark.sampled(2)
@pytest.mark.parametrize("first", ["present", "absent"])
@pytest.mark.parametrize("who", ["admin", "auto", "sandbox", "source"])
def test_a_new_revocation_list_is_never_ignored(home, revocable, who, first):
    path, url = home.path / "ca.crl", f"{revocable.admin}&sslcrl=ca.crl"
    if first == "present":
        path.write_text(revocable.sparing)
    home.env.update({URL: url, "PGSANDBOX_SOURCE_TLS_URL": url})
    with home.mcp() as mcp:
        made = mcp.ok("create_database")["databaseId"]
        tool, arguments = {"admin": ("list_databases", {}),
                           "auto": ("create_database", {"profile": "auto"}),
                           "sandbox": ("run_sql", {"databaseId": made, "sql": "RESET ALL"}),
                           "source": ("list_tables", {"source": "tls"})}[who]
        mcp.ok(tool, **arguments)
        replace(path, revocable.revoking)
        if who in ("admin", "auto"):
            end_sessions(revocable)
        logins = (revocable.path / "log").read_text().count("connection authorized")
        if kernel.landlock_abi():
            assert 'list "ca.crl": Permission denied' in mcp.error(tool, **arguments)["message"]
        assert "verify failed" in mcp.error(tool, **arguments)["message"]
        assert (revocable.path / "log").read_text().count("connection authorized") == logins > 0


def test_a_source_is_checked_against_every_list_or_refused(home, revocable):
    def refusal(option):
        home.env["PGSANDBOX_SOURCE_TLS_URL"] = f"{revocable.admin}&{option}"
        return "".join(e["message"] for e in home.call("list_tables", source="tls")["errors"])

    (home.path / "lists").mkdir()
    assert "holds no revocation list" in refusal("sslcrldir=lists")
    hashed = home.path / "lists" / (openssl(home, "x509 -in ca.crt -noout -hash").strip() + ".r0")
    hashed.write_text(revocable.sparing)
    assert refusal("sslcrldir=lists") == ""
    hashed.with_suffix(".r1").symlink_to("gone")
    assert '.r1": No such file' in refusal("sslcrldir=lists")
    hashed.with_suffix(".r1").unlink()
    hashed.write_text(revocable.revoking)
    assert "verify failed" in refusal("sslcrldir=lists")

    (home.path / "huge.crl").write_text("\n" * (9 << 20) + revocable.revoking)
    assert "File too large" in refusal("sslcrl=huge.crl")
    (home.path / "empty.crl").touch()
    assert refusal("sslcrl=empty.crl") == refusal("sslcrl=absent.crl") == ""  # as in libpq


def test_a_replaced_directory_of_lists_is_not_ignored_beside_a_file(home, revocable):
    lists = home.path / "lists"
    lists.mkdir()
    (home.path / "ca.crl").write_text(revocable.sparing)
    home.env["PGSANDBOX_SOURCE_TLS_URL"] = f"{revocable.admin}&sslcrl=ca.crl&sslcrldir=lists"
    with home.mcp() as mcp:
        mcp.ok("list_tables", source="tls")
        lists.rename(home.path / "old")
        lists.mkdir()
        if kernel.landlock_abi():
            assert '"lists": Permission denied' in mcp.error("list_tables", source="tls")["message"]
        mcp.ok("list_tables", source="tls")


def test_a_clone_uses_no_default_list_beside_a_directory(home, revocable):
    (home.path / ".postgresql").mkdir()
    (home.path / ".postgresql/root.crl").touch()
    (home.path / "lists").mkdir()
    name = openssl(home, "x509 -in ca.crt -noout -hash").strip()
    (home.path / f"lists/{name}.r0").write_text(revocable.revoking)
    home.env["PGSANDBOX_SOURCE_TLS_URL"] = f"{revocable.admin}&sslcrldir=lists"
    assert "verify failed" in home.error("clone_database", source="tls")["message"]


def test_a_list_is_not_needed_where_tls_is_not_required(home, server):
    certify(home, "ca")
    (home.path / "closed.crl").touch(0)
    home.env[URL] = f"{server.new_admin()}?sslrootcert=ca.crt&sslcrl=closed.crl&sslcrldir=absent"
    assert_works(home)


def test_default_authorities_that_appear_later_are_not_ignored(home, revocable):
    home.env["PGSANDBOX_SOURCE_TLS_URL"] = f"{revocable.new_admin()}?sslmode=require"
    default = home.path / ".postgresql/root.crt"
    with home.mcp() as mcp:
        mcp.ok("list_tables", source="tls")
        default.parent.mkdir()
        default.write_text(certify(home, "theirs").read_text())
        if kernel.landlock_abi():
            assert "Permission denied" in mcp.error("list_tables", source="tls")["message"]
        assert "verify failed" in mcp.error("list_tables", source="tls")["message"]
        default.write_text("")
        assert "holds no certificate" in mcp.error("list_tables", source="tls")["message"]


def test_pg_dump_quotes_none_of_its_heap(home):
    def relay(listener, port):
        """Turns pg_dump away once it has given up on TLS."""
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as a, socket.create_connection(("127.0.0.1", port)) as b:
                    while data := (end := select.select([a, b], [], [])[0][0]).recv(65536):
                        if b"application_name\0pg_dump" in data:
                            break
                        (b if end is a else a).sendall(data)

    certify(home, "closed").chmod(0)
    with serve(certify(home, "server")) as server, socket.create_server(("127.0.0.1", 0)) as door:
        threading.Thread(target=relay, args=(door, server.port), daemon=True).start()
        url = server.new_admin().replace(f":{server.port}/", f":{door.getsockname()[1]}/")
        home.env["PGSANDBOX_SOURCE_TLS_URL"] = f"{url}?sslrootcert=closed.crt"
        message = home.error("clone_database", source="tls")["message"]
        door.shutdown(socket.SHUT_RDWR)
    assert message.startswith("pg_dump failed") and "closed the connection" in message
    assert 'closed.crt"\nconnection to server' in message
