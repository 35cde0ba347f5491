"""pg_dump and pg_restore, as other packagers build them, and what their errors mean."""
import json
import shutil
import socket
import subprocess
from urllib.parse import quote

import pytest

from support.certificates import make_certificate
from support.harness import BIN_DIR, MAJOR, Sandbox, Server, query
from support.profiles import URL

pytestmark = pytest.mark.halved


# Stands in for a program that needs its store: for its loader, and for a library of its own.
LAUNCHER = """#include <unistd.h>
const char *target(int restores);
int main(int argc, char **argv) {
    if (argc > 2 && write(2, "from the store", 14) < 0) return 1;
    argv[0] = (char *)target(RESTORES);
    execv(argv[0], argv);
}
"""
LIBRARY = 'const char *target(int restores) { return restores ? "%s/pg_restore" : "%s/pg_dump"; }'
# Stands in for a pg_dump that has been taken over: it says how far it gets towards a Unix socket.
PROWLER = """#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
int main(int argc, char **argv) {
    const struct sockaddr_un other = { AF_UNIX, OTHER };
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (argc > 2)
        fputs(fd < 0 ? "no socket" :
              connect(fd, (void *)&other, sizeof(other)) ? "refused" : "connected", stderr);
    argv[0] = REAL;
    execv(argv[0], argv);
}
"""


def compile_c(source, *flags):
    subprocess.run(["cc", "-x", "c", "-", "-x", "none", *flags], input=source.encode(), check=True)


@pytest.mark.slow
@pytest.mark.parametrize("store", ["linuxbrew/Cellar", "nix/store"])
def test_programs_run_from_a_store_with_its_own_loader_and_libraries(home, server, store):
    root = home.path / store
    bin_dir, library, loader = root / "postgresql/bin", root / "pq/libown.so", root / "libc/ld.so"
    for folder in (bin_dir, library.parent, loader.parent):
        folder.mkdir(parents=True)
    linked = subprocess.check_output(["ldd", BIN_DIR / "pg_dump"], text=True).split()
    shutil.copy(next(word for word in linked if "/ld-linux" in word), loader)
    compile_c(LIBRARY % (BIN_DIR, BIN_DIR), "-shared", "-fPIC", "-o", library)
    for restores, name in enumerate(("pg_dump", "pg_restore")):
        compile_c(LAUNCHER, f"-DRESTORES={restores}", library, f"-Wl,-dynamic-linker={loader}",
                  "-o", bin_dir / name)
    source = server.new_admin()
    query(source, "CREATE TABLE t AS SELECT 7 AS n")
    home.env.update({URL: server.new_admin(), f"PGSANDBOX_POSTGRES_{MAJOR}_BIN_DIR": bin_dir})
    answer = home.call("clone_database", sourceDatabaseUrl=source)
    with Sandbox(home, answer["result"]) as copy:
        assert copy.value("TABLE t") == 7 and "from the store" in answer["warnings"]


@pytest.fixture(scope="module")
def local_server():
    """A server whose socket even a root without capabilities can reach."""
    with Server() as server:
        server.path.chmod(0o711)
        yield server


def by_socket(url, hosts):
    """The URL with its host and port replaced by the options in `hosts`."""
    login, _, rest = url.partition("@")
    return f"{login}@/{rest.partition('/')[2]}?{hosts}"


def test_pg_dump_reaches_no_unix_socket_but_its_own(home, local_server, tmp_path):
    server = local_server
    source = server.new_admin()
    other = tmp_path / "other"
    compile_c(PROWLER, f'-DOTHER="{other}"', f'-DREAL="{BIN_DIR}/pg_dump"',
              "-o", tmp_path / "pg_dump")
    (tmp_path / "pg_restore").symlink_to(BIN_DIR / "pg_restore")
    home.env.update({URL: server.new_admin(), f"PGSANDBOX_POSTGRES_{MAJOR}_BIN_DIR": tmp_path})
    abi = json.loads(home.run("policy", "--json").stdout)["landlock"]["abi"]

    def outcome(url):
        answer = home.call("clone_database", sourceDatabaseUrl=url)
        with Sandbox(home, answer["result"]):
            return set(answer["warnings"]) & {"no socket", "refused", "connected"}

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(other))
        listener.listen(16)
        control = subprocess.run([tmp_path / "pg_dump", "--version", "--"], capture_output=True)
        assert control.stderr == b"connected"
        assert outcome(source) == {"no socket"}
        assert outcome(by_socket(source, f"host={server.path}&port={server.port}")) == \
            {"refused" if abi >= 9 else "connected"}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("hosts", [
    "host={path}&port={port}",
    "host={path}/none,{path}/&port={port}",
    "host={path},127.0.0.1&port=1,{port}",
    "host={path},{path}&port=1,0{port}",
    "host={path}&hostaddr=127.0.0.1&port={port}",
    "host=localhost&port={port}&gssencmode=prefer"])
def test_copies_by_socket_and_by_name(home, local_server, hosts):
    server = local_server
    hosts = hosts.format(path=quote(str(server.path)), port=server.port)
    source = server.new_admin()
    query(source, "CREATE TABLE t AS SELECT 7 AS n")
    home.env.update({URL: by_socket(server.new_admin(), hosts),
                     "PGSANDBOX_SOURCE_APP_URL": by_socket(source, hosts)})
    with Sandbox(home, home.ok("clone_database", source="app")) as copy:
        assert copy.value("TABLE t") == 7


@pytest.mark.slow
@pytest.mark.skipif(MAJOR < 14, reason="Postgres has abstract sockets from 14")
def test_a_source_on_an_abstract_socket(home):
    name = "@" + home.path.name.split()[-1].encode().hex()
    with Server([f"unix_socket_directories={name}"]) as server:
        source = server.new_admin()
        query(source, "CREATE TABLE t AS SELECT 7 AS n")
        home.env.update({URL: server.new_admin(), "PGSANDBOX_SOURCE_APP_URL":
                         by_socket(source, f"host={quote(name)}&port={server.port}")})
        with Sandbox(home, home.ok("clone_database", source="app")) as copy:
            assert copy.value("TABLE t") == 7


@pytest.mark.slow
def test_the_systems_authorities_are_the_same_for_every_connection(home):
    ours, theirs, leaf = (home.path / f"{name}.crt" for name in ("ours", "theirs", "leaf"))
    make_certificate(ours, "ours")
    make_certificate(theirs, "theirs")
    key = make_certificate(leaf, "127.0.0.1", "-CA", "ours.crt", "-CAkey", "ours.key")
    with Server(["ssl=on"], {"server.crt": leaf.read_text(), "server.key": key.read_text()}) as tls:
        source = tls.new_admin() + "?sslrootcert=system"
        query(source.partition("?")[0], "CREATE TABLE t AS SELECT 7 AS n")
        home.env.update({URL: tls.new_admin() + "?sslrootcert=system", "SSL_CERT_FILE": ours,
                         "PGSANDBOX_SOURCE_APP_URL": source})
        assert home.ok("run_sql", source="app", sql="TABLE t")["rows"] == [{"n": 7}]
        for given in ({"source": "app"}, {"sourceDatabaseUrl": source}):
            with Sandbox(home, home.ok("clone_database", **given)) as copy:
                assert copy.value("TABLE t") == 7
        home.env.update({URL: tls.new_admin(), "SSL_CERT_FILE": theirs})
        assert "verify failed" in home.error("clone_database", source="app")["message"]
        home.env["SSL_CERT_FILE"] = None
        assert "verify failed" in home.error("list_tables", source="app")["message"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("place", [
    "CREATE TABLE t (n int CHECK (public.extend(n))); INSERT INTO t VALUES (1)",
    "CREATE TABLE t AS SELECT 1 AS n; CREATE INDEX ON t (public.extend(n))"])
def test_a_short_write_in_a_restore_is_a_full_disk(shared_home, server, place):
    """Postgres's own words when the disk has room for only part of a page."""
    source = server.new_admin()
    query(source, """CREATE FUNCTION extend(n int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$
        BEGIN
            IF current_database() ~ '^admin' THEN RETURN true; END IF;
            RAISE disk_full USING HINT = 'Check free disk space.', MESSAGE =
                'could not extend file "base/5/16384": wrote only 4096 of 8192 bytes at block 0';
        END $$;""" + place)
    assert shared_home.error("clone_database", sourceDatabaseUrl=source)["code"] == "disk_full"
