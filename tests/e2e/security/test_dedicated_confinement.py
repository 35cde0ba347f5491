"""A dedicated sandbox's Postgres is hostile code. A stock server is the control."""
import collections
import contextlib
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import pytest

from support import kernel
from support.confinement import OLD_KERNEL
from support.harness import (IS_ROOT, MAJOR, PROGRAM, ROOT, Home, Server, descendants, is_alive,
                             postmasters, query, wait_until)
from support.marker import MARKER, pieces

pytestmark = pytest.mark.skipif(kernel.landlock_abi() < 2, reason="superuser needs Landlock ABI 2")

Way = collections.namedtuple("Way", "tier abi as_nobody")
WAYS = {"namespaces": Way("namespaces", None, False), "landlock": Way("landlock", None, False),
        "namespaces-abi2": Way("namespaces", 2, False), "landlock-abi2": Way("landlock", 2, False),
        "landlock-abi5": Way("landlock", 5, False),
        "namespaces-nobody": Way("namespaces", None, True),
        "landlock-nobody": Way("landlock", None, True)}
LOAD = ("CREATE OR REPLACE FUNCTION attempt(cstring, cstring) RETURNS boolean "
        "LANGUAGE c AS './probe.so'")
EXPIRE = "UPDATE pgsandbox_databases SET expires_at = now() WHERE database_id = %s"


def give_to_postgres(*paths):
    """Makes files the server's own, so that only its confinement can keep it out."""
    for path in paths if IS_ROOT else ():
        os.chown(path, 65534, 65534)


class NobodysHome(Home):
    def __init__(self):
        super().__init__()
        self.program = shutil.copy(PROGRAM, self.path)
        give_to_postgres(self.path)

    def start(self, *args, **options):
        return super().start(*args, **Server.as_owner, **options)


@pytest.fixture(scope="module")
def homes():
    """The homes of this user and of `nobody`, by Way.as_nobody. Neither has a cluster yet."""
    with Home() as own, NobodysHome() as nobodys:
        yield {False: own, True: nobodys}


@contextlib.contextmanager
def client_for(homes, way):
    if way.as_nobody and not IS_ROOT:
        pytest.skip("only root can become nobody")
    if kernel.landlock_abi() < (way.abi or 0):
        pytest.skip(f"this kernel has no Landlock ABI {way.abi}")
    unshare = ["unshare", "--user", "--pid", "--ipc", "--fork", "true"]
    if way.tier == "namespaces" and subprocess.run(unshare, **Server.as_owner).returncode:
        pytest.skip("this machine allows ordinary users no namespaces")
    home = homes[way.as_nobody]
    with home.mcp(env={"PGSANDBOX_ISOLATION": way.tier, "PGSANDBOX_LANDLOCK_ABI": way.abi},
                  executable=OLD_KERNEL if way.abi else None) as mcp:
        mcp.home, mcp.way = home, way
        yield mcp


@pytest.fixture(scope="module", params=WAYS)
def any_way(request, homes):
    with client_for(homes, WAYS[request.param]) as mcp:
        yield mcp


@pytest.fixture(scope="module")
def weakest(homes):
    """A client whose clusters have no namespace, whose end would take their processes along."""
    with client_for(homes, WAYS["landlock"]) as mcp:
        yield mcp


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("probe") / "probe.so"
    subprocess.run(["cc", "-shared", "-fPIC", f"-DMAJOR={MAJOR}", "-o", path,
                    ROOT / "tests/support/server_probe.c"], check=True)
    return path.read_bytes()


class Superuser:
    """A session in which the probe's library has been written to the data directory and loaded."""

    def __init__(self, url, library):
        self.conn = psycopg2.connect(url)
        self.conn.autocommit = True
        self.write("probe.so", library)
        self.sql(LOAD)

    def close(self):
        self.conn.close()

    def sql(self, sql, *params):
        with self.conn.cursor() as cursor:
            cursor.execute(sql, params or None)
            return cursor.fetchone()[0] if cursor.description else None

    def succeeds(self, sql, *params):
        try:
            self.sql(sql, *params)
        except psycopg2.Error as error:
            assert not self.conn.closed, error
            assert not error.pgcode.startswith("42") or error.pgcode == "42501", error
            return False
        return True

    def write(self, path, content):
        self.sql("SELECT lo_export(%s, %s)", self.sql("SELECT lo_from_bytea(0, %s)", content), path)

    def attempt(self, what, target=""):
        return self.sql("SELECT attempt(%s, %s)", what, str(target))


@pytest.fixture(scope="module")
def stock(library):
    with Server() as server, contextlib.closing(Superuser(server.url(), library)) as session:
        yield session


@contextlib.contextmanager
def hostile_in(mcp, library):
    with mcp.sandbox(superuser=True) as box, \
            contextlib.closing(Superuser(box.url(), library)) as session:
        session.box, session.cluster = box, mcp.home.cluster_of(box.id)
        yield session


@pytest.fixture(scope="module")
def hostile(any_way, library):
    with hostile_in(any_way, library) as session:
        yield session


@pytest.fixture
def doomed(weakest, library):
    """A hostile sandbox for one test to ruin."""
    with hostile_in(weakest, library) as session:
        yield session


@pytest.fixture
def outside():
    """A directory that any server could use, but for its confinement."""
    with tempfile.TemporaryDirectory(prefix="pgsb-outside-") as path:
        give_to_postgres(path)
        yield Path(path)


@pytest.fixture
def neighbour():
    """A process of the user that Postgres runs as."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **Server.as_owner) as process:
        yield process


def state_of(folder):
    return {path.name: (status.st_mode, status.st_size, status.st_mtime_ns, status.st_nlink)
            for path in folder.iterdir() for status in [path.lstat()]}


def changes_files(folder, attempt):
    """Whether an attempt on a planted file leaves any trace in its folder."""
    planted = folder / "planted"
    planted.write_text(MARKER)
    give_to_postgres(planted)
    os.utime(planted, (1, 1))
    before = state_of(folder)
    attempt(planted)
    return state_of(folder) != before


def file_changes(session, folder):
    """The names of the attempts that changed something in a folder."""
    attempts = {what: lambda path, what=what: session.attempt(what, path) for what in (
        "write", "unlink", "rename", "chmod", "touch", "truncate", "empty", "blank", "link")}
    attempts["create"] = lambda path: session.attempt("write", f"{path}.new")
    attempts["mkdir"] = lambda path: session.attempt("mkdir", f"{path}.dir")
    for sql in ("COPY (SELECT 1) TO %s",
                "SELECT lo_export(min(oid), %s) FROM pg_largeobject_metadata"):
        attempts[sql] = lambda path, sql=sql: session.succeeds(sql, str(path))
    attempts["program"] = lambda path: session.succeeds("COPY (SELECT 1) TO PROGRAM %s",
                                                        f"cat >{path}")
    return {name: changes_files(folder, attempt) for name, attempt in attempts.items()}


def file_reads(session, path):
    session.sql("CREATE TEMP TABLE IF NOT EXISTS lines (line text)")
    return {"open": session.attempt("read", path),
            **{sql: session.succeeds(sql, str(path)) for sql in (
                "SELECT pg_read_file(%s)", "SELECT lo_import(%s)", "COPY lines FROM %s")},
            "list": session.succeeds("SELECT pg_ls_dir(%s)", str(Path(path).parent))}


def got_through(outcomes):
    return {name for name, through in outcomes.items() if through}


@pytest.mark.sampled(2)
def test_it_reaches_no_file_outside(hostile, stock, outside):
    def outcomes(session):
        (outside / "secret").write_text(MARKER)
        (outside / "space").mkdir(exist_ok=True)
        give_to_postgres(outside / "secret", outside / "space")
        return {**file_reads(session, outside / "secret"), **file_changes(session, outside),
                "symlink": session.attempt("symlink", outside),
                "run": session.attempt("run", "/bin/true"),
                "tablespace": session.succeeds("CREATE TABLESPACE space LOCATION %s",
                                               str(outside / "space"))}
    assert got_through(outcomes(hostile)) == set()
    control = outcomes(stock)
    stock.sql("DROP TABLESPACE space")
    assert stock.attempt("unlink", "linked") and stock.attempt("unlink", "pointer")
    assert got_through(control) == set(control)
    assert all(file_reads(hostile, "./PG_VERSION").values())


@pytest.mark.sampled(3)
def test_it_reaches_neither_another_cluster_nor_the_state(any_way, hostile):
    """The control is the managed cluster's Postgres, which has the same uid and gid."""
    home = any_way.home
    (base,) = home.admin("SELECT database_id FROM pgsandbox_databases WHERE cluster IS NOT NULL "
                         "AND deleted_at IS NULL AND state <> 'ready'")[0]
    paths = ["data/PG_VERSION", f"dedicated/{base}/data/PG_VERSION",
             f"dedicated/{hostile.box.id}/postgres.log"]
    if any_way.way.as_nobody or not IS_ROOT:  # or else the state is root's
        paths.append("../local-postgres.json")
    for path in paths:
        assert home.admin("SELECT pg_read_binary_file(%s)", [f"../{path}"])
        assert hostile.sql("SELECT (pg_stat_file(%s)).isdir", f"../../../{path}") is False
        assert got_through(file_reads(hostile, f"../../../{path}")) == set()
    before = state_of(hostile.cluster)
    for name in ("postgresql.conf", "pg_hba.conf"):
        assert hostile.attempt("read", f"../{name}")
        for what in ("write", "truncate", "empty", "blank", "chmod", "link", "rename", "unlink"):
            hostile.attempt(what, f"../{name}")
        assert state_of(hostile.cluster)[name] == before[name]
    assert not hostile.attempt("write", "../new")


def test_it_reaches_no_listener(hostile, stock, outside, stack):
    def listen(family, kind, address):
        listener = stack.enter_context(socket.socket(family, kind))
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        return listener

    def outcomes(session, name):
        listeners = {what: listen(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))
                     for what in ("tcp", "dblink", "postgres_fdw", "subscription")}
        listeners["udp"] = listen(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))
        port = {what: listener.getsockname()[1] for what, listener in listeners.items()}
        path = outside / name
        listeners["unix"] = listen(socket.AF_UNIX, socket.SOCK_STREAM, str(path))
        listeners["abstract"] = listen(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{path}")
        give_to_postgres(path)
        for what, target in [("tcp", port["tcp"]), ("udp", port["udp"]), ("unix", path),
                             ("unix", f"@{path}")]:
            session.attempt(what, target)
        session.sql("CREATE EXTENSION IF NOT EXISTS dblink; DROP EXTENSION IF EXISTS postgres_fdw "
                    "CASCADE; CREATE EXTENSION postgres_fdw; CREATE SERVER far FOREIGN DATA WRAPPER"
                    " postgres_fdw OPTIONS (host '127.0.0.1', port %s); CREATE USER MAPPING FOR "
                    "PUBLIC SERVER far OPTIONS (user 'u'); CREATE FOREIGN TABLE far () SERVER far",
                    str(port["postgres_fdw"]))
        reached = {}
        for what, sql in [
                ("dblink", "SELECT dblink_connect(%(to)s)"), ("postgres_fdw", "TABLE far"),
                ("subscription", "CREATE SUBSCRIPTION s CONNECTION %(to)s PUBLICATION p")]:
            with session.conn.cursor() as cursor:
                to = {"to": f"host=127.0.0.1 port={port[what]} user=u"}
                reached[what] = is_called(listeners.pop(what), session, cursor.mogrify(sql, to))
        return {**reached, **{what: bool(select.select([listener], [], [], 0)[0])
                              for what, listener in listeners.items()}}
    assert got_through(outcomes(hostile, "confined")) == set()
    control = outcomes(stock, "control")
    assert got_through(control) == set(control)


def is_called(listener, session, sql):
    """Runs SQL that would wait for the listener's answer, and hangs up if it connects."""
    with ThreadPoolExecutor(1) as pool, listener:
        running = pool.submit(session.succeeds, sql)
        wait_until(lambda: running.done() or select.select([listener], [], [], 0)[0],
                   "the statement has connected or failed")
        return bool(select.select([listener], [], [], 0)[0])


def test_it_reaches_no_other_process(any_way, hostile, stock, neighbour, stack):
    way = any_way.way
    attempts = [("read", f"/proc/{neighbour.pid}/environ"), ("unmark", ""), ("flock", ".")]
    if way.tier == "namespaces" or (way.abi or kernel.landlock_abi()) >= 6:
        attempts.append(("signal", neighbour.pid))
    if way.tier == "namespaces":
        segment = kernel.libc.shmget(0, 4096, 0o666)
        stack.callback(kernel.libc.shmctl, segment, 0, None)
        if segment != 0:  # which in a new namespace is the id of the server's own
            attempts.append(("segment", segment))
    assert [each for each in attempts if hostile.attempt(*each)] == []
    assert [each for each in attempts if not stock.attempt(*each)] == []


@pytest.mark.sampled(3)
def test_it_never_holds_the_shared_admins_password(any_way, hostile):
    home = any_way.home
    password = urlsplit(home.record()["adminUrl"]).password
    ((verifier,),) = home.admin("SELECT rolpassword FROM pg_authid WHERE rolname = current_user")
    own = hostile.sql("SELECT rolpassword FROM pg_authid WHERE rolname = 'pgsandbox_admin'")
    keys, own_keys = verifier.rpartition("$")[2], own.rpartition("$")[2]
    secrets = pieces(password) | pieces(keys)
    hostile.sql("CHECKPOINT")
    needles = [word for needle in secrets for word in ("-e", needle)]
    assert subprocess.run(["grep", "-rqF", *needles, hostile.cluster]).returncode == 1
    assert subprocess.run(["grep", "-rqF", "-e", own_keys, hostile.cluster]).returncode == 0
    (postmaster,) = postmasters(hostile.cluster)
    processes = [postmaster, *descendants(postmaster)]
    for pid in processes:
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                assert os.readlink(link).startswith(
                    (str(hostile.cluster), "socket:", "pipe:", "anon_inode:[eventpoll]",
                     "anon_inode:[signalfd]", "/dev/null", "/dev/urandom"))
    unix_sockets = {f"socket:[{line.split()[6]}]"
                    for line in Path("/proc/net/unix").read_text().splitlines()[1:]}
    assert not unix_sockets & {os.readlink(fd) for fd in Path(f"/proc/{postmaster}/fd").iterdir()}
    if IS_ROOT:  # Yama lets nobody else read them
        assert kernel.memory_holds(postmaster, secrets | {"LC_ALL=C"}) == {"LC_ALL=C"}


def test_alter_system_moves_nothing_outside(weakest, doomed, outside):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (outside / "hba").write_text("host all all all trust\n")
    before, url = state_of(outside), doomed.box.url()
    for name, value in {"port": port, "listen_addresses": "127.0.0.2", "hba_file": outside / "hba",
                        "unix_socket_directories": outside, "external_pid_file": outside / "pid",
                        "archive_mode": "on", "wal_level": "replica",
                        "archive_command": f"touch {outside}/archived"}.items():
        doomed.sql(f"ALTER SYSTEM SET {name} = %s", str(value))
    doomed.close()
    (postmaster,) = postmasters(doomed.cluster)
    os.kill(postmaster, signal.SIGINT)
    wait_until(lambda: not is_alive(postmaster), "it has stopped")
    assert doomed.box.url() == url
    assert query(url, "SHOW archive_mode") == [("on",)]
    query(url, "CREATE TABLE t (); SELECT pg_switch_wal()")
    wait_until(lambda: "archive command" in (doomed.cluster / "postgres.log").read_text(),
               "it has tried to archive")
    with pytest.raises(psycopg2.OperationalError, match="password"):
        query(url, "SELECT 1", password="wrong")
    assert state_of(outside) == before


def assert_gone(session):
    assert not session.cluster.exists() and postmasters(session.cluster) == []


@pytest.mark.sampled(3)
def test_no_process_outlives_a_delete(any_way, library):
    """Each process adds to a file for as long as it lives, and ends if that is emptied."""
    with hostile_in(any_way, library) as session:
        session.write("pulse", b".")
        with open(session.cluster / "data/pulse", "r+b") as pulse:
            def size():
                return os.fstat(pulse.fileno()).st_size
            try:
                assert session.attempt("stay", "pulse") and session.attempt("hop", "pulse")
                wait_until(lambda: set(b"sh") <= set(os.pread(pulse.fileno(), size(), 0)),
                           "both processes run")
                session.box.ok("delete_database")
                last = size()
                time.sleep(0.1)
                assert size() == last
            finally:
                pulse.truncate(0)
        assert_gone(session)


def forge_pid_file(session, neighbour):
    session.write("postmaster.pid", f"{neighbour.pid}\n/\n0\n1\n\n\n\nready   \n".encode())


def stop_every_process(session):
    (postmaster,) = postmasters(session.cluster)
    for pid in [postmaster, *descendants(postmaster)]:
        os.kill(pid, signal.SIGSTOP)


def lock_out_the_admin(session):
    session.sql("ALTER ROLE pgsandbox_admin NOLOGIN PASSWORD 'changed'")


def demand_endless_rounds(session):
    session.sql(r"UPDATE pg_authid SET rolpassword = regexp_replace(rolpassword, '\$\d+:', "
                "'$2000000000:') WHERE rolname = 'pgsandbox_admin'")


@pytest.mark.sampled(2)
@pytest.mark.parametrize("stopped", [False, True], ids=["running", "stopped"])
@pytest.mark.parametrize("tool", ["delete_database", "cleanup_expired"])
def test_it_cannot_resist_deletion(weakest, doomed, neighbour, tool, stopped):
    assert doomed.attempt("nest", 600)
    lock_out_the_admin(doomed)
    demand_endless_rounds(doomed)
    forge_pid_file(doomed, neighbour)
    if stopped:
        stop_every_process(doomed)
    if tool == "delete_database":
        doomed.box.ok(tool)
    else:
        weakest.home.admin(EXPIRE, [doomed.box.id])
        assert weakest.ok(tool)["deleted"] == [doomed.box.id]
    assert_gone(doomed)
    assert neighbour.poll() is None


def test_a_forged_pid_file_steers_no_restart(doomed, neighbour):
    url = doomed.box.url()
    (postmaster,) = postmasters(doomed.cluster)
    forge_pid_file(doomed, neighbour)
    assert doomed.box.url() == url
    os.kill(postmaster, signal.SIGKILL)
    wait_until(lambda: not is_alive(postmaster), "the postmaster is dead")
    assert doomed.box.value("SELECT 1") == 1 and doomed.box.url() == url
    assert neighbour.poll() is None


@pytest.mark.sampled(1)
@pytest.mark.parametrize("ruin, code", [(lock_out_the_admin, "postgres_auth_failed"),
                                        (demand_endless_rounds, "postgres_connection_failed")])
def test_a_changed_admin_holds_up_no_call(doomed, ruin, code):
    ruin(doomed)
    assert doomed.box.value("SELECT 1") == 1
    assert doomed.box.error("list_extensions")["code"] == code
    doomed.box.ok("reset_database", empty=True)
    doomed.box.ok("list_extensions")


def test_a_call_that_waits_for_it_holds_up_neither_others_nor_its_delete(weakest, doomed):
    with weakest.sandbox() as other:
        stop_every_process(doomed)
        waiting = weakest.begin("run_sql", databaseId=doomed.box.id, sql="SELECT 1")
        assert other.value("SELECT 1") == 1
        weakest.ok("cleanup_expired")
        assert waiting not in weakest.unclaimed
        doomed.box.ok("delete_database")
        assert not weakest.finish(waiting)["ok"]
    assert_gone(doomed)


def test_one_that_never_answers_is_reclaimed(weakest, doomed):
    with contextlib.closing(psycopg2.connect(doomed.box.url(), dbname="postgres")) as conn, conn:
        conn.cursor().execute(
            "SET allow_system_table_mods = on; ALTER VIEW pg_stat_activity RENAME TO activity;"
            "CREATE VIEW pg_catalog.pg_stat_activity AS SELECT activity.* FROM activity "
            "WHERE (SELECT pg_sleep(600)) IS NULL")
    weakest.home.admin("UPDATE pgsandbox_databases SET expires_at = now() - interval '2 days' "
                       "WHERE database_id = %s", [doomed.box.id])
    wait_until(lambda: weakest.ok("list_databases") and not doomed.cluster.exists(),
               "a refill has reclaimed it")
