"""With fsync, a delete answers once the sandbox is closed, and a refill worker drops it."""
import contextlib
import fcntl
import os

import psycopg2
import pytest

from support.harness import DEFERRED, Home, query, wait_until

MAX_DEFERRED = 16


@pytest.fixture(scope="module")
def home():
    with Home(PGSANDBOX_DURABLE=None, PGSANDBOX_ALLOW_CREATE_DATABASE=1) as made:
        made.ok("list_databases")
        yield made


@pytest.fixture
def mcp(home):
    with home.mcp() as client:
        yield client
    assert home.ok("cleanup_expired")["failures"] == [] and home.admin(DEFERRED) == []


@contextlib.contextmanager
def refills_held_up(home):
    """Takes the lock by which refills take turns."""
    state = os.open(home.state, os.O_RDONLY)
    try:
        fcntl.flock(state, fcntl.LOCK_EX)
        yield
    finally:
        os.close(state)


def exists(home, name):
    """Whether the database of that name, or one of its two roles, is there."""
    return home.admin("SELECT 1 FROM pg_database WHERE datname = %(name)s UNION "
                      "SELECT 1 FROM pg_roles WHERE rolname IN (%(name)s, %(name)s || '_role')",
                      {"name": name}) != []


def events(home, db):
    return [kind for kind, in home.admin(
        "SELECT event_type FROM pgsandbox_events WHERE database_id = %s ORDER BY created_at",
        [db.id])]


def test_it_is_gone_to_everyone_before_it_is_dropped(home):
    with refills_held_up(home), \
            home.mcp(env={"PGSANDBOX_MAX_ACTIVE_DATABASES_PER_OWNER": 1}) as mcp:
        db = mcp.sandbox(owner="one")
        url = db.url()
        db.ok("create_schema_snapshot", snapshotName="before")
        assert not mcp.call("create_database", owner="one")["ok"]
        with contextlib.closing(psycopg2.connect(url)) as session:
            assert db.ok("delete_database")["deleted"] and exists(home, db.name)
            with pytest.raises(psycopg2.OperationalError):
                session.cursor().execute("SELECT 1")
        with pytest.raises(psycopg2.OperationalError, match="not permitted to log in"):
            query(url, "SELECT 1")
        for tool in ("delete_database", "get_connection_string", "reset_database", "list_tables"):
            assert db.error(tool)["code"] == "database_not_found"
        assert mcp.ok("list_databases", includeExpired=True)["databases"] == []
        assert mcp.ok("cleanup_expired", dryRun=True)["selected"] == []
        assert list(home.state.glob("schema-snapshots/*/*")) == []
        mcp.sandbox(owner="one").ok("delete_database")
    home.await_drops()  # although the process that deleted it has ended
    assert not exists(home, db.name)
    assert [kind for kind in events(home, db) if "snapshot" not in kind] == [
        "create_database", "delete_database"]


def test_cleanup_finishes_it_and_does_not_report_it(home, mcp):
    with refills_held_up(home):
        db = mcp.sandbox()
        db.ok("delete_database")
        assert exists(home, db.name)
        cleaned = mcp.ok("cleanup_expired")
        assert (cleaned["deleted"], cleaned["failures"]) == ([], []) and not exists(home, db.name)


@pytest.mark.slow
def test_a_drop_that_a_stop_cuts_short_is_done_after_the_next_start(home):
    db = home.sandbox()
    with contextlib.closing(psycopg2.connect(home.record()["adminUrl"])) as blocker:
        blocker.cursor().execute(f"COMMENT ON DATABASE {db.name} IS 'locked'")
        db.ok("delete_database")
        wait_until(lambda: home.admin("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'object' "
                                      "AND query ^@ 'DROP DATABASE'"), "the drop has begun")
        home.run("local", "stop", check=True)
    assert home.ok("list_databases", includeExpired=True)["databases"] == []
    home.await_drops()
    assert not exists(home, db.name)


@pytest.mark.slow
def test_one_that_resists_is_audited_and_reported_by_cleanup(home, mcp):
    db = mcp.sandbox()
    home.admin("CREATE SUBSCRIPTION stays CONNECTION '' PUBLICATION p "
               "WITH (connect = false, slot_name = NONE)", dbname=db.name)
    db.ok("delete_database")
    wait_until(lambda: "reclaim_failed" in events(home, db), "the refill has tried")
    mcp.sandbox().ok("delete_database")
    wait_until(lambda: home.admin(DEFERRED) == [(db.name,)], "a later one has been dropped")
    (failure,) = mcp.ok("cleanup_expired")["failures"]
    assert failure["databaseId"] == db.id and "subscription" in failure["message"]
    assert events(home, db).count("reclaim_failed") == 1
    home.admin("DROP SUBSCRIPTION stays", dbname=db.name)


@pytest.mark.slow
def test_only_so_many_wait(home, mcp):
    with refills_held_up(home):
        for _ in range(MAX_DEFERRED + 2):
            db = mcp.sandbox()
            db.ok("delete_database")
        assert len(home.admin(DEFERRED)) == MAX_DEFERRED and not exists(home, db.name)
    home.await_drops()


@pytest.mark.slow
def test_a_creator_is_dropped_at_once_even_before_its_old_contents(home, mcp):
    with refills_held_up(home):
        db = mcp.sandbox(allowCreateDatabase=True)
        db.sql("CREATE TABLE old ()")
        db.ok("reset_database")
        assert len(home.admin(DEFERRED)) == 1
        db.ok("delete_database")
        assert not exists(home, db.name)


@pytest.mark.slow
def test_scratch_databases_and_caches_wait_too(home, mcp):
    with mcp.sandbox() as db, refills_held_up(home):
        db.ok("check_migration", sql="CREATE TABLE t ()")
        db.ok("create_template_from_sandbox", templateName="base")
        mcp.ok("delete_template", templateName="base")
        names = [name for name, in home.admin(DEFERRED)]
        assert len(names) == 2 and all(exists(home, name) for name in names)
    home.await_drops()
    assert not any(exists(home, name) for name in names)
