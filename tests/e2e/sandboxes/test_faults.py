"""Kills and restarts, briefly. `make soak` runs the same at length."""
import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
import uuid

import psycopg2
import pytest
from soak import invariants
from soak.faults import TARGETS, World
from soak.processes import segments
from soak.workload import GONE
from support.harness import (MAJOR, SEED, Server, descendants, is_alive, postmasters, query,
                             wait_until)

pytestmark = pytest.mark.halved


@pytest.fixture(scope="module")
def world(server):
    """`server` comes first, since a world ends every process that was started during it."""
    with World(SEED, longest_wait_s=0.15) as made:
        yield made


@pytest.fixture
def box(world):
    """An acknowledged sandbox with rows: its record, and its row."""
    record = world.anchor.live()[0]
    (row,) = (row for row in invariants.Survey(world).rows if row["database_id"] == record.id)
    return record, row


def crash_a_backend(world):
    backends = descendants(world.postmaster())
    ((pid,),) = world.home.admin(
        "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    assert world.processes.kill(pid)
    wait_until(lambda: not any(map(is_alive, backends)), "Postgres has noticed")


@pytest.mark.slow
def test_every_invariant_holds_after_each_kind_of_kill(world):
    world.run(len(TARGETS))
    assert world.kills.keys() == TARGETS.keys()


@pytest.mark.slow
def test_each_check_notices_when_its_invariant_is_broken(world, box):
    record, row = box
    admin, name, stranger = world.home.admin, row["database_name"], next(iter(world.strangers))
    own = world.dedicated_anchor.live()[0]
    url, noticed = invariants.Survey(world).url(own.id), set()

    @contextlib.contextmanager
    def sql(do, undo, **where):
        admin(do, **where)
        yield
        admin(undo, **where)

    @contextlib.contextmanager
    def dedicated_sql(do, undo):
        query(url, do)
        yield
        query(url, undo)

    @contextlib.contextmanager
    def stopped():
        """It is locked meanwhile, so that no refill starts it."""
        with contextlib.closing(psycopg2.connect(world.home.record()["adminUrl"])) as holder:
            holder.cursor().execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [own.id])
            (pid,) = postmasters(world.home.cluster_of(own.id))
            os.kill(pid, signal.SIGINT)
            wait_until(lambda: not is_alive(pid), "the cluster has stopped")
            yield
        invariants.Survey(world).url(own.id)

    @contextlib.contextmanager
    def without_fsync():
        def change(command, value):
            query(url, f"ALTER SYSTEM {command}")
            query(url, "SELECT pg_reload_conf()")
            wait_until(lambda: query(url, "SHOW fsync") == [(value,)], f"fsync is {value}")
        change("SET fsync = off", "off")
        yield
        change("RESET fsync", "on")

    @contextlib.contextmanager
    def renamed(path):
        path.rename(path.with_name("aside"))
        yield
        path.with_name("aside").rename(path)

    @contextlib.contextmanager
    def segment():
        """Makes one in a child that then ends, and which only the world will wait for."""
        libc, before, ipc_rmid = ctypes.CDLL(None), segments(), 0
        maker = os.posix_spawn(sys.executable, [
            sys.executable, "-Sc", "import ctypes; ctypes.CDLL(None).shmget(0, 56, 0o600)"], {})
        wait_until(lambda: not is_alive(maker), "the segment is made")
        (made,) = (each for each, creator in segments().items() - before.items()
                   if creator == maker)
        try:
            yield
        finally:
            assert libc.shmctl(made, ipc_rmid, None) == 0

    @contextlib.contextmanager
    def cluster_of_a_cache():
        """A cache is never to run, so a running sandbox is passed off as one."""
        change = "UPDATE pgsandbox_databases SET state = %s WHERE database_id = %s"
        admin(change, ["template", own.id])
        yield
        admin(change, ["ready", own.id])

    @contextlib.contextmanager
    def file(path):
        path.touch()
        yield
        path.unlink()

    @contextlib.contextmanager
    def process():
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
            yield

    @contextlib.contextmanager
    def session():
        with contextlib.closing(psycopg2.connect(url)):
            yield

    @contextlib.contextmanager
    def believed(of, field, value):
        before = getattr(of, field)
        setattr(of, field, value)
        yield
        setattr(of, field, before)

    for check, damage in [
            (invariants.acknowledged_is_there,
             sql("UPDATE t SET n = -n", "UPDATE t SET n = -n", dbname=name)),
            (invariants.acknowledged_is_there,
             dedicated_sql("UPDATE t SET n = -n", "UPDATE t SET n = -n")),
            (invariants.acknowledged_is_there,
             dedicated_sql("CREATE ROLE soak_0", "DROP ROLE soak_0")),
            (invariants.dedicated_is_running, stopped()),
            (invariants.dedicated_keeps_its_url, believed(own, "url", f"{url}_old")),
            (invariants.dedicated_keeps_its_url, believed(own, "port", own.port + 1)),
            (invariants.dedicated_is_durable, without_fsync()),
            (invariants.deleted_is_gone, believed(record, "possible", {GONE})),
            (invariants.no_orphaned_database, sql("CREATE DATABASE lost", "DROP DATABASE lost")),
            (invariants.no_orphaned_role, sql("CREATE ROLE lost", "DROP ROLE lost")),
            (invariants.no_orphaned_file, file(world.home.state / "scratch-lost")),
            (invariants.no_orphaned_file, file(world.tmp / "lost")),
            (invariants.no_orphaned_cluster, file(world.home.cluster_of(str(uuid.uuid4())))),
            (invariants.no_orphaned_segment, segment()),
            (invariants.no_orphaned_process, process()),
            (invariants.no_orphaned_process, cluster_of_a_cache()),
            (invariants.no_orphaned_process, session()),
            (invariants.nothing_is_half_made,
             renamed(world.home.cluster_of(own.id) / "data/PG_VERSION")),
            (invariants.nothing_is_half_made, sql(f"GRANT CONNECT ON DATABASE {name} TO PUBLIC",
                                                  f"REVOKE ALL ON DATABASE {name} FROM PUBLIC")),
            (invariants.strangers_are_untouched,
             sql("UPDATE t SET n = 0", "UPDATE t SET n = 42", dbname=stranger))]:
        wait_until(lambda: not list(check(invariants.Survey(world))), f"{check.__name__} holds")
        with damage:
            assert list(check(invariants.Survey(world))), check.__name__
        noticed.add(check)
    assert noticed == set(invariants.CHECKS)


@pytest.mark.slow
def test_the_checks_of_templates_and_snapshots_notice_a_loss(world, box):
    record, _ = box
    client, before = world.anchor, world.anchor.template.possible
    client.template.possible = {record.contents}
    assert "is gone" in invariants.template_violation(world, client)
    client.template.possible = before
    record.snapshots.add("never")
    assert "has lost" in invariants.snapshot_violation(world, record)
    record.snapshots.remove("never")


@pytest.mark.slow
def test_cleanup_removes_each_file_that_a_kill_can_leave(world, box):
    """Most of these exist for microseconds, which a random kill seldom hits."""
    record, row = box
    state = world.home.state
    world.anchor.snapshot(record)
    world.ok("cleanup_expired")  # what it finds now must not be believed after the crash
    left = [state / name for name in (
        "local-postgres.json.new", "cache/discovery.json.new", f"scratch-{uuid.uuid4()}",
        "templates/local/a.dump~", "templates/local/b.json~.new", "templates/local/c.json~removed",
        "templates/local/c.dump", f"schema-snapshots/local/{record.id}/s.json.new")]
    kept = [state / name for name in ("notes.json.new", "scratch-pad", "templates/local/my.dump")]
    for path in left + kept:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    base = state / "postgres/data/base"
    half_copied = base / "4000000000"
    half_copied.mkdir(0o700)
    shutil.copy(base / "1/PG_VERSION", half_copied)
    os.chown(half_copied, base.stat().st_uid, base.stat().st_gid)
    left.append(half_copied)
    crash_a_backend(world)

    world.ok("cleanup_expired", dryRun=True)
    assert all(path.exists() for path in left)
    assert world.mcp.call("cleanup_expired")["warnings"] == []
    # A refill that is copying a database has the folders left for the next time.
    wait_until(lambda: not half_copied.exists() or not world.ok("cleanup_expired"), "it has gone")
    assert [path for path in left + kept if path.exists()] == kept
    for path in kept:
        path.unlink()
    world.check()


def test_cleanup_leaves_the_directory_of_a_database_that_is_being_created(home):
    home.ok("create_database")
    base = home.state / "postgres/data/base"
    unfinished = base / "4000000000"
    with contextlib.closing(psycopg2.connect(home.record()["adminUrl"])) as creator:
        # The lock that CREATE DATABASE holds from before its mkdir until it commits.
        creator.cursor().execute("BEGIN; LOCK TABLE pg_database IN ROW EXCLUSIVE MODE")
        unfinished.mkdir(0o700)
        os.chown(unfinished, base.stat().st_uid, base.stat().st_gid)
        assert home.call("cleanup_expired")["warnings"] == [] and unfinished.exists()
    wait_until(lambda: home.ok("cleanup_expired") and not unfinished.exists(), "it has gone")


def test_cleanup_tells_an_abandoned_migration_copy_from_one_in_use(world, box):
    def copies():
        return world.home.admin("SELECT database_id FROM pgsandbox_databases WHERE state = 'ready' "
                                "AND purpose = 'migration check' AND database_id <> %s", [mine.id])

    with world.mcp.server.sandbox(nameHint="migration check") as mine, world.home.mcp() as mcp:
        mcp.begin("check_migration", databaseId=box[0].id, sql="SELECT pg_sleep(600)")
        ((copy,),) = wait_until(copies, "the copy is ready")
        assert world.ok("cleanup_expired")["deleted"] == []
        for pid in [*descendants(mcp.process.pid), mcp.process.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)  # so that none tidies up after another
        for pid in [*reversed(descendants(mcp.process.pid)), mcp.process.pid]:
            world.processes.kill(pid)
        # Any admin worker that is connected may notice, and have it reclaimed first.
        wait_until(lambda: world.ok("cleanup_expired")["failures"] == [] and world.home.admin(
            "SELECT 1 FROM pgsandbox_databases WHERE state = 'deleted' AND database_id = %s",
            [copy]), "the copy is deleted")
        assert mine.value("SELECT 1") == 1


@pytest.mark.slow
@pytest.mark.skipif(MAJOR < 14, reason="idle_session_timeout came with Postgres 14")
def test_a_migration_copy_stays_in_use_on_a_server_that_ends_idle_sessions(home, server):
    admin = server.new_admin()
    query(admin, "ALTER ROLE CURRENT_USER SET idle_session_timeout = '1s'")
    with home.mcp(env={"PGSANDBOX_ADMIN_DATABASE_URL": admin}) as mcp, mcp.sandbox() as db:
        check = mcp.begin("check_migration", databaseId=db.id, sql="SELECT pg_sleep(600)")
        sleepers = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        wait_until(lambda: server.sql(sleepers), "the migration runs")
        time.sleep(1.1)
        assert mcp.ok("cleanup_expired")["deleted"] == []
        mcp.cancel(check)


def test_a_killed_exec_worker_leaves_no_tmpdir(world, box):
    server = world.mcp.server
    request = server.begin("run_repo_command", databaseId=box[0].id, repoPath=str(world.repo),
                           command=["./write", "\\! sleep 600"])
    wait_until(lambda: list(world.tmp.glob("*/tmp/file")), "the command runs")
    assert world.processes.kill(server.workers("pgsb-exec")[0])
    server.finish(request)
    wait_until(lambda: not os.listdir(world.tmp), "TMPDIR has gone")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["stop and start", "crash of a backend"])
def test_a_running_server_recovers_when_its_cluster_is_restarted(world, box, how):
    """The fault test has the postmaster's own death."""
    count = {"databaseId": box[0].id, "sql": "SELECT count(*) FROM t"}
    before = world.ok("run_sql", **count)["rows"]
    if how == "stop and start":
        world.home.run("local", "stop", check=True)
        world.home.run("local", "start", check=True)
    else:
        crash_a_backend(world)
    assert world.ok("run_sql", **count)["rows"] == before


@pytest.mark.slow
def test_a_running_server_lets_a_smart_shutdown_finish_and_starts_the_cluster_again(home):
    """Its admin connection still works then, as it may for a moment after a crash."""
    with home.mcp() as mcp, mcp.sandbox() as db:
        db.sql("CREATE TABLE t AS SELECT 7 AS n")
        pid_file = home.state / "postgres/data/postmaster.pid"
        os.kill(int(pid_file.read_text().split()[0]), signal.SIGTERM)
        wait_until(lambda: "stopping" in pid_file.read_text(), "Postgres admits nobody")
        assert db.value("TABLE t") == 7


@pytest.mark.slow
def test_a_running_server_recovers_when_someone_elses_postgres_is_restarted(home):
    with Server() as server, \
            home.mcp(env={"PGSANDBOX_ADMIN_DATABASE_URL": server.new_admin()}) as mcp, \
            mcp.sandbox() as db:
        db.sql("CREATE TABLE t AS SELECT 7 AS n")
        server.stop()
        try:
            assert db.sql_error("TABLE t")["code"] == "postgres_connection_failed"
        finally:
            server.start(server.port)
        assert db.value("TABLE t") == 7
