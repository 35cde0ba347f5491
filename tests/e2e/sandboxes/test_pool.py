"""The warm pool: claims that nobody can tell from creation, and refills that leave nothing."""
import contextlib
import fcntl
import json
import os
import resource
import shutil
import signal
from pathlib import Path

import psycopg2
import pytest

from cases.template import POPULATED, Site, open_site
from support.harness import SPARE, Home, Sandbox, is_alive, query, wait_until
from support.small_home import SmallHome

pytestmark = pytest.mark.halved

MARK = 10**12 + os.getpid()
OFF = {"PGSANDBOX_POOL_SIZE": 0}
POOLED = "FROM pgsandbox_databases WHERE deleted_at IS NULL AND labels ? 'source'"
PORTRAIT = """
SELECT to_jsonb(m) - '{database_id,role_password,created_at,expires_at,reclaim_after}'::text[],
       (expires_at - created_at)::text, datacl::text, pg_get_userbyid(datdba),
       to_jsonb(d) - '{oid,datdba,datacl,datfrozenxid,datminmxid}'::text[], to_jsonb(r) - 'oid',
       has_database_privilege(r.oid, 'postgres', 'CONNECT'),
       ARRAY(SELECT member::regrole::text FROM pg_auth_members WHERE r.oid IN (roleid, member)),
       ARRAY(SELECT setconfig::text FROM pg_db_role_setting WHERE setdatabase = d.oid),
       (SELECT jsonb_agg(to_jsonb(e) - '{event_id,created_at}'::text[] ORDER BY created_at)
        FROM pgsandbox_events e WHERE e.database_id = m.database_id)
FROM pgsandbox_databases m, pg_database d, pg_roles r
WHERE database_id = %s AND datname = database_name AND rolname = role_name"""


def mark_descendants():
    """With a limit, which is one of the few things that anyone may read of a worker."""
    resource.setrlimit(resource.RLIMIT_RTTIME, (MARK, MARK))


def marked_workers():
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "comm").read_text() == "pgsb-admin\n" and is_alive(process.name) and \
                    str(MARK) in (process / "limits").read_text():
                found.append(int(process.name))
    return found


def spares(site, source="template0"):
    return {row[0] for row in site.sql(
        f"SELECT database_id {POOLED} AND state = 'spare' AND labels->>'source' = %s", [source])}


def at_rest(site, count, source="template0"):
    """The spares, once there are that many and no refill is at work."""
    def settled():
        with turn_taken(site.home):
            return len(spares(site, source)) == count
    # Taking the turn at every look could keep a refill from ever getting it.
    wait_until(lambda: len(spares(site, source)) == count and settled(),
               f"there are {count} spares")
    return spares(site, source)


@contextlib.contextmanager
def turn_taken(home):
    """Refills wait for this, for two seconds."""
    directory = os.open(home.state, os.O_RDONLY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        yield
    finally:
        os.close(directory)


def warm(site):
    with site.mcp.sandbox():
        return at_rest(site, 2)


def cache_id(site, name):
    return site.sql("SELECT database_id FROM pgsandbox_databases "
                    "WHERE state = 'template' AND purpose = %s", [name])[0][0]


def portrait(site, box):
    text = json.dumps([box.created, site.sql(PORTRAIT, [box.id]), site.contents(box),
                       query(box.url(), "SELECT current_user, nspowner::regrole::text, nspacl::text"
                                        " FROM pg_namespace WHERE nspname = 'public'")],
                      default=str)
    for own in (box.id, box.id.replace("-", "")[:10], box.created["expiresAt"]):
        text = text.replace(own, "*")
    return json.loads(text)


def assert_all_tracked(site):
    assert site.sql("SELECT name FROM (SELECT datname FROM pg_database UNION ALL SELECT rolname "
                    "FROM pg_roles) AS o (name) WHERE name ~ %s AND NOT EXISTS (SELECT "
                    f"{POOLED} AND name IN (database_name, role_name))", [SPARE]) == []


@pytest.fixture(scope="module")
def managed():
    with Home(PGSANDBOX_POOL_SIZE=2) as home, open_site("managed", home) as made:
        yield made


@pytest.fixture(scope="module")
def ordinary(server):
    with Home(PGSANDBOX_POOL_SIZE=2, PGSANDBOX_ALLOW_CREATE_DATABASE=1) as home, \
            open_site("ordinary", home, server) as made:
        yield made
        at_rest(made, 2)
        home.run("cleanup-expired", env=OFF, check=True)


@pytest.fixture(params=["managed", "ordinary"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("arguments", [
    {"nameHint": "Zoë's \\ 100%I " + "long " * 9, "owner": "o'w\\ner", "ttlMinutes": 7,
     "labels": {"source": "template0", "it's": "é"}},
    {"extensions": ["citext"], "allowCreateDatabase": True}], ids=["plain", "with extras"])
def test_a_claim_cannot_be_told_from_a_new_sandbox(site, arguments):
    ready = warm(site)
    ((before,),) = site.sql("SELECT now()")
    with site.home.mcp(env=OFF) as cold, cold.sandbox(**arguments) as made, \
            site.mcp.sandbox(**arguments) as claimed:
        assert claimed.id in ready and made.id not in ready
        assert portrait(site, claimed) == portrait(site, made)
        assert site.sql("SELECT created_at > %s FROM pgsandbox_databases WHERE database_id = %s",
                        [before, claimed.id]) == [(True,)]
        assert site.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid::bigint "
                        "<< 32 | objid::bigint = hashtextextended(%s, 0)", [claimed.id]) == []
    assert claimed.id not in at_rest(site, 2)


@pytest.mark.slow
def test_copies_of_a_used_template_are_kept_until_it_changes(site):
    with site.sandbox(POPULATED) as source, site.template(source) as name, \
            site.home.mcp(env=OFF) as cold:
        old = cache_id(site, name)
        with site.copy(name) as made:
            ready = at_rest(site, 2, old)
            with site.copy(name) as claimed:
                assert claimed.id in ready
                assert portrait(site, claimed) == portrait(site, made)
                site.assert_independent(claimed)
        source.sql(f"CREATE TABLE newer (); ALTER DATABASE {source.name} SET work_mem = '7MB'")
        cold.ok("create_template_from_sandbox", databaseId=source.id, templateName=name,
                replace=True)
        assert site.sql(f"SELECT 1 {POOLED} AND labels->>'source' = %s", [old]) == []
        new = cache_id(site, name)
        with site.copy(name):
            ready = at_rest(site, 2, new)
        with site.copy(name) as claimed:
            assert claimed.id in ready
            assert claimed.value("SELECT current_setting('work_mem') || count(*) FROM newer") == \
                "7MB0"
    with turn_taken(site.home):
        assert spares(site, new) == set()


def half_drop(site, *ids):
    """Leaves their databases as a crash in the midst of DROP DATABASE does."""
    return [name for (name,) in site.sql(
        "UPDATE pg_database SET datconnlimit = -2 FROM pgsandbox_databases "
        "WHERE datname = database_name AND database_id = ANY (%s) RETURNING datname", [list(ids)])]


def exist(site, names):
    return site.sql("SELECT 1 FROM pg_database WHERE datname = ANY (%s)", [names]) != []


def test_a_half_dropped_spare_is_dropped_and_not_handed_out(managed):
    ready = warm(managed)
    names = half_drop(managed, *ready)
    with managed.mcp.sandbox() as box:
        assert box.id not in ready and box.value("SELECT 1") == 1
    wait_until(lambda: not exist(managed, names), "the refill has dropped them")
    assert not ready & at_rest(managed, 2)


@pytest.mark.slow
def test_a_half_dropped_cache_is_replaced(managed):
    with managed.sandbox("CREATE TABLE t AS SELECT 7 AS n") as source, \
            managed.template(source) as name:
        names = half_drop(managed, cache_id(managed, name))
        made = managed.mcp.call("create_sandbox_from_template", templateName=name)
        assert made["ok"] and not any("cleanup_expired" in each for each in made["warnings"]), made
        with Sandbox(managed.mcp, made["result"]) as copy:
            assert copy.value("TABLE t") == 7 and not exist(managed, names)


def test_a_role_with_objects_in_a_half_dropped_database_can_be_dropped(site):
    """So it is with a template's role, in a copy that was interrupted."""
    with site.mcp.sandbox() as guest, site.mcp.sandbox() as host:
        site.sql(f"CREATE SCHEMA left_behind AUTHORIZATION {guest.role}", dbname=host.name)
        names = half_drop(site, host.id)
        guest.ok("delete_database")
        assert not exist(site, names)
        host.ok("delete_database")


@pytest.mark.slow
def test_a_half_dropped_database_stops_no_fork_reset_or_review(managed):
    with managed.sandbox("CREATE TABLE t AS SELECT 7 AS n", allowCreateDatabase=True) as box:
        query(box.url(), "CREATE DATABASE zoë")
        managed.sql("UPDATE pg_database SET datconnlimit = -2 WHERE datname = 'zoë'")
        managed.mcp.ok("cleanup_expired", owner="nobody")
        with managed.fork(box) as fork:
            assert fork.value("TABLE t") == 7
        half_drop(managed, box.id)
        box.ok("reset_database")
        assert box.value("SELECT 1") == 1
    assert not exist(managed, [box.name, "zoë"])


@pytest.mark.slow
def test_workflows_claim_too(managed):
    with managed.sandbox("CREATE TABLE t (n int)") as source, managed.template(source) as name:
        cache = cache_id(managed, name)
        with managed.copy(name):
            ready = at_rest(managed, 2, cache)
        managed.mcp.ok("check_migration", templateName=name, sql="ALTER TABLE t ADD m int")
        assert len(ready - at_rest(managed, 2, cache)) == 1
        for source, flags in ((cache, ["--template", name]), ("template0", [])):
            ready = at_rest(managed, 2, source)
            managed.home.run("with-database", *flags, "--", "true", check=True)
            assert len(ready - at_rest(managed, 2, source)) == 1


def test_spares_are_closed_and_no_tool_sees_them(managed):
    ready = warm(managed)
    assert managed.mcp.ok("list_databases", includeExpired=True)["databases"] == []
    assert managed.mcp.ok("cleanup_expired")["deleted"] == []
    for spare in ready:
        assert managed.mcp.error("delete_database", databaseId=spare)["code"] == \
            "database_not_found"
    assert managed.sql("SELECT datallowconn, rolcanlogin FROM pg_database JOIN pg_roles r "
                       "ON r.oid = datdba WHERE datname ~ %s", [SPARE]) == [(False, False)] * 2
    assert spares(managed) == ready


def test_racing_claims_keep_the_quota_and_share_no_spare(managed):
    ready = warm(managed)
    env = {"PGSANDBOX_MAX_ACTIVE_DATABASES_PER_OWNER": 1, "PGSANDBOX_DATABASE_PREFIX": "other"}
    with managed.home.mcp(env=env) as one, managed.home.mcp(env=env) as two:
        calls = [(mcp, mcp.begin("create_database", owner=owner))
                 for owner in "aab" for mcp in (one, two)]
        answers = [mcp.finish(call) for mcp, call in calls]
    assert [a["errors"][0]["code"] for a in answers if not a["ok"]] == ["quota_exceeded"] * 4
    first, second = (Sandbox(managed.mcp, a["result"]) for a in answers if a["ok"])
    with first, second:
        assert {first.id, second.id} == ready
        assert first.value("SELECT current_database()").startswith("other_sandbox_")


def test_a_spare_that_was_opened_or_lost_is_replaced(managed):
    ready = warm(managed)
    (opened,), (lost,) = managed.sql(f"SELECT database_name {POOLED}")
    managed.sql(f"ALTER DATABASE {opened} ALLOW_CONNECTIONS true")
    managed.sql(f"DROP DATABASE {lost}")
    with managed.mcp.sandbox() as box:
        assert box.id not in ready
    wait_until(lambda: not spares(managed) & ready, "both are gone")
    at_rest(managed, 2)
    assert_all_tracked(managed)


def test_a_failed_claim_leaves_the_spare_and_makes_a_sandbox(managed):
    ready = warm(managed)
    managed.sql("CREATE ROLE " + "; CREATE ROLE ".join(
        f"pgsandbox_clash_{spare.replace('-', '')[:10]}_role" for spare in ready))
    with managed.mcp.sandbox(nameHint="clash") as box:
        assert box.id not in ready and box.value("SELECT 1") == 1
    assert at_rest(managed, 2) == ready


@pytest.mark.slow
def test_lowering_and_turning_off(managed):
    warm(managed)
    with managed.home.mcp(env={"PGSANDBOX_POOL_SIZE": 3}) as more, more.sandbox():
        at_rest(managed, 3)
    with managed.home.mcp(env={"PGSANDBOX_POOL_SIZE": 1}) as fewer, fewer.sandbox():
        ready = at_rest(managed, 1)
    managed.home.run("cleanup-expired", "--dry-run", env=OFF, check=True)
    assert spares(managed) == ready
    managed.home.run("cleanup-expired", env=OFF, check=True)
    assert managed.sql(f"SELECT 1 {POOLED}") == []
    assert_all_tracked(managed)


@pytest.mark.slow
def test_cleanup_drops_what_has_long_been_idle(managed):
    with managed.mcp.sandbox() as source, managed.template(source) as name:
        old, young = at_rest(managed, 2)
        age = "UPDATE pgsandbox_databases SET created_at = now() - %s::interval " \
              "WHERE database_id = %s"
        managed.sql(age, ["25 hours", old])
        for idle, left in (("6 days", 1), ("8 days", 0)):
            managed.sql(age, [idle, cache_id(managed, name)])
            assert managed.mcp.ok("cleanup_expired")["deleted"] == []
            assert len(managed.caches(name)) == left
        assert spares(managed) == {young}
        with managed.copy(name) as box:
            assert box.created["method"] == "native"


@pytest.mark.slow
@pytest.mark.parametrize("megabytes, copies", [(600, 1), (1100, 0)])
def test_copies_are_bounded_in_size(ordinary, megabytes, copies):
    with ordinary.mcp.sandbox() as source, ordinary.template(source) as name:
        cache = cache_id(ordinary, name)
        ordinary.sql("UPDATE pgsandbox_databases SET labels = labels || jsonb_build_object("
                     "'bytes', %s) WHERE database_id = %s", [megabytes << 20, cache])
        with ordinary.copy(name):
            warm(ordinary)
            assert len(at_rest(ordinary, copies, cache)) == copies


@pytest.mark.slow
def test_only_the_three_templates_used_last_have_spares(managed):
    with managed.mcp.sandbox() as source, contextlib.ExitStack() as stack:
        names = [stack.enter_context(managed.template(source)) for _ in range(4)]
        caches = [cache_id(managed, name) for name in names]
        for name, cache in zip(names, caches):
            with managed.copy(name):
                at_rest(managed, 2, cache)
        assert [len(spares(managed, cache)) for cache in caches] == [0, 2, 2, 2]
        # A use is noted only to the second.
        managed.sql("UPDATE pgsandbox_databases SET labels = labels || jsonb_build_object("
                    "'usedAt', (labels->>'usedAt')::timestamptz - interval '1 minute') "
                    "WHERE database_id = ANY (%s)", [caches])
        with managed.copy(names[0]):
            at_rest(managed, 2, caches[0])
        assert [len(spares(managed, cache)) for cache in caches] == [2, 0, 2, 2]


@pytest.mark.slow
def test_no_spare_takes_the_last_512_mib_of_the_disk():
    with SmallHome(PGSANDBOX_POOL_SIZE=2) as home, home.mount(704), contextlib.ExitStack() as stack:
        home.run("local", "start", check=True)
        stack.callback(home.run, "local", "stop")
        state = home.state = home.inside / "state"
        site = Site(home, stack.enter_context(home.mcp()), home.record()["adminUrl"])
        warm(site)
        # The refill drops the one that is not claimed, which shows that it has run.
        site.sql("UPDATE pgsandbox_databases SET created_at = now() - interval '25 hours'")
        with open(state / "filler", "wb") as filler:  # 511 MiB now, and 7 more after that drop
            os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(state).free - (511 << 20))
        site.mcp.sandbox()
        wait_until(lambda: not site.sql(f"SELECT 1 {POOLED}"), "the old spare has gone")
        with turn_taken(home):
            assert site.sql(f"SELECT 1 {POOLED}") == []
        (state / "filler").unlink()
        warm(site)


@pytest.mark.slow
def test_machines_share_spares_only_if_they_can_read_their_passwords(server):
    url = server.new_admin()
    admin = url.rpartition("/")[2]
    with Home(PGSANDBOX_ADMIN_DATABASE_URL=url, PGSANDBOX_POOL_SIZE=1) as one, \
            Home(PGSANDBOX_ADMIN_DATABASE_URL=url, PGSANDBOX_POOL_SIZE=1) as two:
        def waiting(count):
            def full():
                rows = server.sql(f"SELECT database_id {POOLED} AND state = 'spare'", dbname=admin)
                return len(rows) == count and {row[0] for row in rows}
            return wait_until(full, "the pool is full")
        with one.sandbox():
            ready = waiting(1)
        one.env["PGSANDBOX_POOL_SIZE"] = None
        assert one.ok("list_profiles")["profiles"][0]["poolSize"] == 0
        with two.sandbox() as box:
            assert {box.id} == ready
            ready = waiting(1)
        one.ok("cleanup_expired")
        assert waiting(1) == ready
        server.sql(f"ALTER ROLE {admin} PASSWORD 'changed'")
        two.env["PGSANDBOX_ADMIN_DATABASE_URL"] = url.replace("admin-secret", "changed")
        with two.sandbox() as box:
            assert box.id not in ready and box.value("SELECT 1") == 1
            wait_until(lambda: server.sql(f"SELECT 1 {POOLED} AND state = 'spare' AND "
                                          "database_id <> ALL (%s)", [list(ready)], dbname=admin),
                       "there is a spare for the new password")
        with turn_taken(two):
            two.run("cleanup-expired", env=OFF, check=True)
        assert server.sql(f"SELECT 1 {POOLED}", dbname=admin) == []


@pytest.mark.slow
def test_a_stuck_refill_holds_up_nothing_and_a_killed_one_is_tidied(managed):
    warm(managed)
    managed.home.run("cleanup-expired", env={"PGSANDBOX_POOL_SIZE": 1}, check=True)
    with managed.home.mcp() as mcp, managed.connect() as blocker:
        blocker.cursor().execute("COMMENT ON DATABASE template0 IS 'locked'")
        mcp.ok("list_databases")
        (worker,) = mcp.workers("pgsb-admin")
        box = mcp.sandbox()
        ((stuck,),) = wait_until(lambda: managed.sql(f"SELECT database_id {POOLED}"), "it begins")
        (refill,) = set(mcp.workers("pgsb-admin")) - {worker}
        assert box.value("SELECT 1") == 1
        assert [d["databaseId"] for d in mcp.ok("list_databases", includeExpired=True)
                ["databases"]] == [box.id]
        os.kill(refill, signal.SIGKILL)
    wait_until(lambda: managed.sql("SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))",
                                   [stuck])[0][0], "its backend has ended")
    assert managed.mcp.ok("cleanup_expired")["deleted"] == []
    assert managed.sql(f"SELECT 1 {POOLED}") == []
    assert_all_tracked(managed)
    box.tools = managed.mcp
    box.ok("delete_database")


@pytest.mark.slow
def test_a_refill_outlives_its_command_but_not_the_cluster():
    with Home(PGSANDBOX_POOL_SIZE=None) as home:
        assert home.ok("list_profiles")["profiles"][0]["poolSize"] == 4
        home.run("local", "start", check=True)
        url = home.record()["adminUrl"]
        with turn_taken(home):
            home.run("create-database", preexec_fn=mark_descendants, check=True)  # to end of file
            (refill,) = wait_until(marked_workers, "a refill waits")
            home.run("local", "stop", check=True)
            shutil.rmtree(home.state / "postgres")
            left = sorted(home.state.rglob("*"))
        wait_until(lambda: not is_alive(refill), "it has ended")
        assert sorted(home.state.rglob("*")) == left and home.record()["phase"] == "stopped"
        with pytest.raises(psycopg2.OperationalError):
            query(url, "SELECT 1")


@pytest.mark.parametrize("size", ["-1", "65", "many"])
def test_a_bad_size_is_refused(home, size):
    (error,) = home.envelope("list-profiles", env={"PGSANDBOX_POOL_SIZE": size})["errors"]
    assert error["code"] == "invalid_config" and "PGSANDBOX_POOL_SIZE" in error["message"]


def test_metadata_of_an_earlier_release_gets_its_indexes(managed):
    indexes = "SELECT indexdef FROM pg_indexes WHERE tablename = 'pgsandbox_databases' ORDER BY 1"
    warm(managed)
    before = managed.sql(indexes)
    managed.sql("DROP INDEX pgsandbox_databases_owned, pgsandbox_databases_unfinished, "
                "pgsandbox_databases_expiry, pgsandbox_databases_held, "
                "pgsandbox_databases_dedicated, pgsandbox_databases_named; "
                "ALTER TABLE pgsandbox_databases DROP caller")
    managed.home.ok("list_databases")
    assert managed.sql(indexes) == before
