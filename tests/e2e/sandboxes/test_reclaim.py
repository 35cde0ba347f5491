"""Holds, which keep cleanup from a sandbox in use, and reclaiming, which needs no cleanup."""
import contextlib
import os
import shutil
import signal

import psycopg2
import pytest

from support.harness import TIMEOUT, Home, Server, descendants, is_alive, query, wait_until

pytestmark = pytest.mark.halved

# It has no session until the test lets it go on, and then needs its sandbox.
WAITER = """#!/bin/sh
touch "started.$$"
until [ -e go ]; do sleep 0.05; done
psql -Xqc 'CREATE TABLE t ()'
"""
AGE = "UPDATE pgsandbox_databases SET expires_at = now() - %s::interval WHERE database_id = %s"


class Site:
    """A home with a repository, and the metadata of its server."""

    def __init__(self, home, url=None):
        self.home, self.url, self.repo = home, url, home.path / "app"
        self.repo.mkdir()
        (self.repo / "wait").write_text(WAITER)
        (self.repo / "wait").chmod(0o755)
        home.ok("list_databases")

    def sql(self, sql, params=None):
        return query(self.url, sql, params) if self.url else self.home.admin(sql, params)

    def live(self):
        return [id for id, in self.sql("SELECT database_id FROM pgsandbox_databases "
                                       "WHERE deleted_at IS NULL AND isfinite(expires_at)")]

    def age(self, id, interval="1 minute"):
        self.sql(AGE, [interval, id])

    def await_commands(self, count=1):
        wait_until(lambda: len(list(self.repo.glob("started.*"))) == count, "the command runs")

    def let_go(self):
        (self.repo / "go").touch()

    @contextlib.contextmanager
    def running(self, *flags):
        """A with-database whose command is running, and its sandbox's id."""
        with self.home.start("with-database", *flags, "--", "./wait", cwd=self.repo) as process:
            try:
                self.await_commands()
                (id,) = self.live()
                yield process, id
            finally:
                process.kill()

    def finish(self, process):
        self.let_go()
        _, errors = process.communicate(timeout=TIMEOUT)
        assert process.returncode == 0, errors

    def assert_spared(self, caller=None):
        caller = caller or self.home
        assert caller.ok("cleanup_expired", dryRun=True)["selected"] == []
        envelope = caller.call("cleanup_expired")
        assert envelope["result"]["deleted"] == [] and "uses them: 1" in envelope["warnings"][0]

    def await_reclaimed(self, id):
        self.home.ok("list_databases")
        wait_until(lambda: self.sql("SELECT 1 FROM pgsandbox_events WHERE event_type = 'reclaim' "
                                    "AND database_id = %s", [id]), "it is reclaimed")
        assert id not in self.live()
        assert not self.sql("SELECT 1 FROM pg_database JOIN pgsandbox_databases "
                            "ON datname = database_name WHERE database_id = %s", [id])

    def reclaim_all(self):
        """Returns once a refill has been through everything that is due."""
        last = self.home.sandbox()
        self.age(last.id, "24 hours")
        self.await_reclaimed(last.id)


@pytest.fixture(scope="module")
def server():
    with Server() as server:
        yield server


@pytest.fixture
def managed(home):
    del home.env["PGSANDBOX_DURABLE"]
    return Site(home)


@pytest.fixture
def hosted(server):
    """An admin that is no superuser."""
    url = server.new_admin()
    with Home(PGSANDBOX_ADMIN_DATABASE_URL=url) as home:
        yield Site(home, url)


@pytest.fixture(params=["managed", "hosted"])
def site(request):
    return request.getfixturevalue(request.param)


def our_processes(process):
    """A managed cluster is no descendant, since the fixture has started it."""
    return [process.pid, *descendants(process.pid)]


def kill(process, everything):
    pids = our_processes(process)
    for number in (signal.SIGSTOP, signal.SIGKILL) if everything else (signal.SIGKILL,):
        for pid in pids if everything else pids[:1]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
    wait_until(lambda: not any(map(is_alive, pids)), "its processes have ended")


@pytest.mark.sampled(1)
def test_a_running_with_database_holds_its_sandbox(site):
    with site.running() as (process, id):
        site.age(id, "2 days")
        site.assert_spared()
        site.reclaim_all()
        site.finish(process)
    assert site.live() == []


def test_a_kept_sandbox_is_held_only_while_its_command_runs(hosted):
    with hosted.running("--cleanup", "keep") as (process, id), \
            Home(PGSANDBOX_ADMIN_DATABASE_URL=hosted.url) as elsewhere:
        hosted.age(id)
        hosted.assert_spared(elsewhere)
        hosted.finish(process)
        assert elsewhere.ok("cleanup_expired")["deleted"] == [id]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("tool", ["run_repo_command", "seed_database", "validate_schema_change"])
def test_a_tool_holds_the_sandbox_of_its_command(hosted, tool):
    db = hosted.home.sandbox()
    hosted.age(db.id)
    with hosted.home.mcp() as mcp:
        call = mcp.begin(tool, databaseId=db.id, repoPath=str(hosted.repo), command=["./wait"])
        hosted.await_commands()
        hosted.assert_spared()
        hosted.let_go()
        assert mcp.finish(call)["ok"]
        wait_until(lambda: mcp.ok("cleanup_expired")["deleted"] == [db.id], "it can be deleted")


@pytest.mark.sampled(1)
@pytest.mark.parametrize("tool, arguments", [
    ("run_sql", {"sql": "TABLE t"}), ("fork_database", {}),
    ("create_template_from_sandbox", {"templateName": "t"})])
def test_a_running_call_or_copy_keeps_cleanup_away(hosted, tool, arguments):
    db = hosted.home.sandbox()
    db.sql("CREATE TABLE t ()")
    hosted.age(db.id)
    with contextlib.closing(psycopg2.connect(db.url())) as locker, hosted.home.mcp() as mcp:
        locker.cursor().execute("LOCK t")
        call = mcp.begin(tool, databaseId=db.id, **arguments)
        wait_until(lambda: hosted.sql("SELECT 1 FROM pg_locks WHERE NOT granted"), "the call waits")
        hosted.assert_spared()
        locker.rollback()
        assert mcp.finish(call)["ok"]
        # Neither a client's session nor a kept one stands in the way.
        wait_until(lambda: mcp.ok("cleanup_expired")["deleted"] == [db.id], "it can be deleted")


def test_a_hold_outlasts_a_restart_and_needs_no_connection(server, hosted):
    with hosted.running() as (process, id), \
            Home(PGSANDBOX_ADMIN_DATABASE_URL=hosted.url) as elsewhere:
        hosted.age(id)
        server.stop()
        server.start(server.port)
        for pid, name in descendants(process.pid).items():
            if name == "pgsb-admin":
                os.kill(pid, signal.SIGKILL)
        hosted.assert_spared(elsewhere)
        hosted.assert_spared()
        hosted.finish(process)
    assert hosted.live() == []


@pytest.mark.slow
def test_more_commands_than_connections():
    commands = 9
    with Server(["max_connections=8"]) as server, \
            Home(PGSANDBOX_ADMIN_DATABASE_URL=server.url()) as home, \
            contextlib.ExitStack() as stack:
        site, running = Site(home, server.url()), []
        stack.callback(lambda: [process.kill() for process in running])
        for number in range(commands):
            repo = site.repo / str(number)
            repo.mkdir()
            running.append(home.start("with-database", "--", "sh", "-c", "touch up; read line",
                                      cwd=repo))
            wait_until((repo / "up").exists, "the command runs")
        site.sql("UPDATE pgsandbox_databases SET expires_at = now()")
        assert home.ok("cleanup_expired")["deleted"] == [] and len(site.live()) == commands
        for process in running:
            process.communicate(b"\n", timeout=TIMEOUT)
        assert [process.returncode for process in running] == [0] * commands


def test_a_holder_that_cannot_renew_is_vouched_for_by_its_neighbours(hosted):
    with hosted.running() as (process, id):
        hosted.age(id)
        hosted.sql("UPDATE pgsandbox_databases SET held_until = now() - interval '1 day'")
        hosted.assert_spared()
        assert hosted.sql("SELECT held_until > now() FROM pgsandbox_databases") == [(True,)]
        hosted.finish(process)


@pytest.mark.slow
@pytest.mark.parametrize("everything", [False, True])
def test_the_next_call_reclaims_the_sandbox_of_a_killed_run(site, everything):
    with site.running() as (process, id):
        kill(process, everything)
    assert site.home.ok("list_databases")["databases"] == []
    site.await_reclaimed(id)


@pytest.mark.slow
def test_a_server_that_is_already_running_reclaims_it_too(hosted):
    with hosted.home.mcp() as mcp, hosted.running() as (process, id):
        mcp.ok("list_databases")
        kill(process, True)
        wait_until(lambda: hosted.live() == [], "it is reclaimed")


@pytest.mark.slow
def test_a_killed_run_does_not_use_up_the_quota(hosted):
    hosted.home.env["PGSANDBOX_MAX_ACTIVE_DATABASES"] = "1"
    with hosted.running() as (process, id):
        kill(process, True)
    hosted.home.run("with-database", "--", "true", cwd=hosted.repo, check=True)
    hosted.await_reclaimed(id)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("cleanup", ["keep", "on-success"])
def test_a_killed_run_keeps_what_it_was_asked_to_keep(hosted, cleanup):
    with hosted.running("--cleanup", cleanup) as (process, id):
        kill(process, True)
    hosted.reclaim_all()
    assert hosted.home.ok("run_sql", databaseId=id, sql="SELECT 1")["rows"]
    hosted.age(id)
    assert hosted.home.ok("cleanup_expired")["deleted"] == [id]


def test_a_killed_template_build_is_reclaimed(hosted):
    with hosted.running("--cleanup", "keep", "--template", "t", "--template-key", "wait",
                        "--template-command", "./wait") as (process, id):
        kill(process, True)
    hosted.await_reclaimed(id)


def test_a_copy_of_the_state_directory_takes_no_holder_for_dead(hosted):
    with hosted.running() as (process, id), \
            Home(PGSANDBOX_ADMIN_DATABASE_URL=hosted.url) as elsewhere:
        elsewhere.state.mkdir(mode=0o700)
        shutil.copy(hosted.home.state / "holds.lock", elsewhere.state)
        assert len(elsewhere.ok("list_databases")["databases"]) == 1
        hosted.finish(process)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("pool", ["0", "1"])
def test_a_sandbox_goes_a_day_past_its_expiry_with_its_snapshots(site, pool):
    home = site.home
    home.env["PGSANDBOX_POOL_SIZE"] = pool
    recent = home.sandbox()
    if pool == "1":
        wait_until(lambda: site.sql("SELECT 1 FROM pgsandbox_databases WHERE state = 'spare'"),
                   "there is a spare")
    old = home.sandbox()
    for db in (recent, old):
        db.ok("create_schema_snapshot", snapshotName="s")
    site.age(recent.id, "23 hours")
    site.age(old.id, "25 hours")
    site.await_reclaimed(old.id)
    assert site.live() == [recent.id]
    assert [path.parent.name for path in home.state.glob("schema-snapshots/*/*/*")] == [recent.id]


@pytest.mark.sampled(1)
def test_a_session_keeps_a_sandbox_from_being_reclaimed(site):
    db = site.home.sandbox()
    with contextlib.closing(psycopg2.connect(db.url())):
        site.age(db.id, "2 days")
        site.reclaim_all()
        assert site.live() == [db.id]
    wait_until(lambda: not site.sql("SELECT 1 FROM pg_stat_activity WHERE datname = %s", [db.name]),
               "the session has ended")
    site.await_reclaimed(db.id)


@pytest.mark.slow
def test_one_that_resists_is_tried_again_only_later(managed):
    db = managed.home.sandbox()
    managed.sql(f"ALTER ROLE {db.role} CREATEROLE")
    managed.age(db.id, "2 days")
    assert managed.home.call("list_databases")["warnings"] == []
    failures = ("SELECT details ->> 'message' FROM pgsandbox_events "
                "WHERE event_type = 'reclaim_failed'")
    wait_until(lambda: managed.sql(failures), "the attempt has failed")
    managed.reclaim_all()
    ((message,),) = managed.sql(failures)
    assert "powers" in message and managed.live() == [db.id]


@pytest.mark.slow
def test_only_the_owner_can_extend_older_metadata(server):
    url = server.new_admin()
    name = url.rpartition("/")[2]
    with Home(PGSANDBOX_ADMIN_DATABASE_URL=server.url(database=name)) as owner, \
            Home(PGSANDBOX_ADMIN_DATABASE_URL=url) as home:
        owner.ok("list_databases")
        server.sql("ALTER TABLE pgsandbox_databases DROP holds, DROP held_until, "
                   "DROP reclaim_after, DROP cluster, DROP sandbox_name, DROP worktree, "
                   "DROP worktree_host, DROP caller;"
                   f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {name}", dbname=name)
        assert "owner's URL" in home.error("list_databases")["hint"]
        owner.ok("list_databases")
        with home.sandbox() as db:
            assert db.value("SELECT 1") == 1
