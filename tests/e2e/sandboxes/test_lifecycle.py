"""Creating, finding, extending and removing sandboxes."""
import re
import uuid
from datetime import datetime, timedelta

import psycopg2
import pytest

from support.harness import Home, query, wait_until

ID = {"databaseId", "databaseName"}
CONN = {"connectionStringRedacted", "connectionStringsRedacted", "connectionUsage"}


@pytest.fixture
def owner():
    return f"owner-{uuid.uuid4()}"


def moment(text):
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3}|\.\d{6})?Z", text)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def expire(home, *sandboxes):
    home.admin("UPDATE pgsandbox_databases SET expires_at = now() - interval '1 minute' "
               "WHERE database_id = ANY(%s)", [[s.id for s in sandboxes]])


def remains(home, db):
    return [name for (name,) in home.admin(
        "SELECT datname FROM pg_database WHERE datname = %s "
        "UNION ALL SELECT rolname FROM pg_roles WHERE rolname = %s", [db.name, db.role])]


def events(home, db):
    return home.admin("SELECT event_type, details FROM pgsandbox_events WHERE database_id = %s "
                      "ORDER BY created_at", [db.id])


def listed(client, **arguments):
    return [row["databaseId"] for row in client.ok("list_databases", **arguments)["databases"]]


def add_rows(home, owner, count, state="ready", expires_in="-1 hour"):
    """Sandboxes that have a row and a role, but no database. Their ids, earliest expiry first."""
    ids = [str(uuid.uuid4()) for _ in range(count)]
    home.admin("".join(
        f"CREATE ROLE \"{id}\"; INSERT INTO pgsandbox_databases (database_id, profile_name, "
        f"database_name, role_name, role_password, owner, state, expires_at) VALUES ('{id}', "
        f"'local', '{id}', '{id}', '', '{owner}', '{state}', now() + '{expires_in} {i} ms');"
        for i, id in enumerate(ids)))
    return ids


@pytest.fixture(autouse=True, scope="module")
def metadata(shared_home):
    shared_home.ok("list_databases")


def test_a_sandbox_from_start_to_end(client, shared_home, owner):
    labels = {"task": "naïve \"x\"", "n": 12345678901234567890123, "deep": {"a": [1, None]}}
    db = client.sandbox(nameHint="My Task!", owner=owner, labels=labels, ttlMinutes=7)
    assert set(db.created) == ID | CONN | {
        "profile", "resolvedProfile", "resolvedPostgresVersion", "roleName", "expiresAt",
        "allowCreateDatabase",
        "installedExtensions"}
    assert uuid.UUID(db.id).version == 4
    assert db.name == f"pgsandbox_my_task_{db.id.replace('-', '')[:10]}"
    assert db.role == f"{db.name}_role"
    assert db.created["profile"] == db.created["resolvedProfile"] == "local"

    hidden = db.ok("get_connection_string")
    assert set(hidden) == ID | CONN | {"expiresAt"}
    shown = db.ok("get_connection_string", includeCredentials=True)
    assert set(shown) == set(hidden) | {"connectionString", "connectionStrings"}
    url = shown["connectionString"]
    assert re.sub(":[0-9a-f]{64}@", ":****@", url) == db.created["connectionStringRedacted"]
    assert shown["connectionStrings"] == {
        "direct": url, "localContainer": url.replace("127.0.0.1", "host.docker.internal")}
    assert query(url, "SELECT current_database(), current_user") == [(db.name, db.role)]

    listing = client.ok("list_databases", owner=owner)
    (row,) = listing.pop("databases")
    assert listing == {"scope": "profile", "profiles": ["local"], "truncated": False}
    assert moment(row["expiresAt"]) - moment(row.pop("createdAt")) == timedelta(minutes=7)
    assert 0 < row.pop("expiresInSeconds") <= 7 * 60
    assert row == {"databaseId": db.id, "databaseName": db.name, "roleName": db.role,
                   "profile": "local", "owner": owner, "purpose": "My Task!", "labels": labels,
                   "expiresAt": db.created["expiresAt"], "deletedAt": None, "expired": False,
                   "ttlStatus": "active", "state": "ready"}

    extended = db.ok("extend_ttl", ttlMinutes=1440)
    assert set(extended) == ID | {"profile", "expiresAt", "previousExpiresAt"}
    assert extended["previousExpiresAt"] == db.created["expiresAt"]
    gained = moment(extended["expiresAt"]) - moment(db.created["expiresAt"])
    assert timedelta(minutes=1433) <= gained < timedelta(minutes=1440)

    assert client.ok("delete_database", databaseName=db.name) == {
        "databaseId": db.id, "databaseName": db.name, "deleted": True}
    assert remains(shared_home, db) == [] and listed(client, owner=owner) == []
    for tool in ("delete_database", "get_connection_string"):
        assert db.error(tool)["code"] == "database_not_found"
    assert events(shared_home, db) == [
        ("create_database", {"owner": owner, "purpose": "My Task!", "installedExtensions": [],
                             "expiresAt": db.created["expiresAt"]}),
        ("extend_ttl", {key: extended[key] for key in ("expiresAt", "previousExpiresAt")}),
        ("delete_database", {"deleted": True})]


@pytest.mark.parametrize("hint, slug", [
    (None, "sandbox"), ("日本語", "sandbox"), ("--a\"; b'--", "a_b"), ("x" * 99, "x" * 28)])
def test_names(mcp, hint, slug):
    with mcp.sandbox(nameHint=hint) as db:
        assert re.fullmatch(f"pgsandbox_{slug}_[0-9a-f]{{10}}", db.name)


def test_a_long_prefix_leaves_room_for_the_id(shared_home):
    with shared_home.mcp(env={"PGSANDBOX_DATABASE_PREFIX": "p" * 80}) as mcp, mcp.sandbox() as db:
        assert db.name.endswith(db.id.replace("-", "")[:10])
        assert db.value("SELECT current_user") == db.role


@pytest.mark.parametrize("minutes", [0, -1, 1441, 2**40])
def test_a_ttl_out_of_range_is_refused(mcp, db, minutes):
    for envelope in (mcp.call("create_database", ttlMinutes=minutes),
                     db.call("extend_ttl", ttlMinutes=minutes)):
        assert envelope["errors"][0]["code"] == "invalid_ttl"
        assert {"type": "tool-contract", "field": "ttlMinutes"} in envelope["detailHandles"]
    assert db.ok("get_connection_string")["expiresAt"] == db.created["expiresAt"]


def test_selectors(mcp, db):
    with mcp.sandbox() as other:
        for name in (other.name, "nothing"):
            assert db.error("delete_database", databaseName=name)["code"] == "selector_mismatch"
        assert mcp.error("delete_database", databaseId=str(uuid.uuid4()),
                         databaseName=db.name)["code"] == "selector_mismatch"
        assert other.value("SELECT 1") == 1
    assert db.ok("get_connection_string", databaseName=db.name)["databaseId"] == db.id
    assert mcp.ok("get_connection_string", databaseId=f" {db.id.upper()}")["databaseId"] == db.id
    assert mcp.error("delete_database")["code"] == "invalid_arguments"


def test_expiry_only_makes_a_sandbox_eligible(client, shared_home, owner):
    with client.sandbox(owner=owner) as db:
        expire(shared_home, db)
        with client.sandbox(owner=owner) as newer:
            assert listed(client, owner=owner) == [newer.id]
            _, row = client.ok("list_databases", owner=owner, includeExpired=True)["databases"]
        assert row["expired"] and row["ttlStatus"] == "expired" and row["expiresInSeconds"] < 0
        assert db.value("SELECT 1") == 1
        db.ok("extend_ttl", ttlMinutes=5)
        assert client.ok("cleanup_expired", owner=owner)["deleted"] == []


@pytest.mark.slow
def test_cleanup_filters(client, shared_home, owner):
    with client.sandbox(owner=owner, labels={"a": 1, "b": 2}) as hit, \
            client.sandbox(owner=owner, labels={"a": "1"}) as other_label, \
            client.sandbox(owner=owner + "x", labels={"a": 1}) as other_owner, \
            client.sandbox(owner=owner, labels={"a": 1}) as active:
        expire(shared_home, hit, other_label, other_owner)
        filters = {"owner": owner, "labels": {"a": 1}}
        common = {"scope": "profile", "profile": "local", "profiles": ["local"],
                  "remainingProfiles": [], "filters": filters, "truncated": False}
        dry = client.ok("cleanup_expired", dryRun=True, **filters)
        (row,) = dry.pop("selected")
        assert dry == {**common, "dryRun": True, "deleted": None, "failures": None}
        assert set(row) == {"database_id", "profile_name", "database_name", "role_name", "owner",
                            "purpose", "labels", "created_at", "expires_at", "deleted_at", "state"}
        assert client.ok("cleanup_expired", **filters) == {
            **common, "dryRun": False, "selected": None, "deleted": [hit.id], "failures": []}
        assert [len(remains(shared_home, db))
                for db in (hit, other_label, other_owner, active)] == [0, 2, 2, 2]
        assert events(shared_home, hit)[-1] == ("cleanup_expired", {"expiresAt": row["expires_at"]})


@pytest.mark.slow
def test_cleanup_takes_any_number_and_passes_a_stuck_one(mcp, shared_home, owner):
    stuck, *rest = add_rows(shared_home, owner, 105)
    listing = mcp.ok("list_databases", owner=owner, includeExpired=True)
    assert listing["truncated"] and len(listing["databases"]) == 100
    shared_home.admin(f'ALTER ROLE "{stuck}" CREATEROLE')
    result = mcp.ok("cleanup_expired", owner=owner)
    assert result["deleted"] == rest and not result["truncated"]
    (failure,) = result["failures"]
    assert failure["databaseId"] == stuck
    assert shared_home.admin("SELECT event_type, details->>'message' FROM pgsandbox_events WHERE "
                             "database_id = %s", [stuck]) == [
        ("cleanup_expired_failed", failure["message"])]
    shared_home.admin(f'ALTER ROLE "{stuck}" NOCREATEROLE')
    assert mcp.ok("cleanup_expired", owner=owner)["deleted"] == [stuck]


def test_parallel_cleanups_delete_each_once(mcp, shared_home, owner):
    ids = add_rows(shared_home, owner, 20)
    calls = [mcp.begin("cleanup_expired", owner=owner) for _ in range(3)]
    results = [mcp.finish(call)["result"] for call in calls]
    assert sorted(id for result in results for id in result["deleted"]) == sorted(ids)
    assert [result["failures"] for result in results] == [[]] * 3


@pytest.mark.parametrize("state", ["creating", "deleting"])
def test_what_a_crash_left_is_cleaned_before_it_expires(mcp, shared_home, owner, state):
    (id,) = add_rows(shared_home, owner, 1, state, "1 hour")
    shared_home.admin(f'CREATE DATABASE "{id}" OWNER "{id}" ALLOW_CONNECTIONS false')
    assert listed(mcp, owner=owner) == []
    assert listed(mcp, owner=owner, includeExpired=True) == [id]
    assert "half" in mcp.error("run_sql", databaseId=id, sql="SELECT 1")["message"]
    assert mcp.ok("cleanup_expired", owner=owner)["deleted"] == [id]
    assert shared_home.admin("SELECT 1 FROM pg_database WHERE datname = %s", [id]) == []


def test_cleanup_spares_a_sandbox_that_is_being_made(mcp, shared_home, owner):
    (id,) = add_rows(shared_home, owner, 1, "creating", "1 hour")
    maker = psycopg2.connect(shared_home.record()["adminUrl"])
    try:
        maker.cursor().execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", [id])
        assert mcp.ok("cleanup_expired", owner=owner)["deleted"] == []
        assert listed(mcp, owner=owner, includeExpired=True) == []
    finally:
        maker.close()
    assert wait_until(lambda: mcp.ok("cleanup_expired", owner=owner)["deleted"], "it goes") == [id]


def test_automatic_cleanup_is_asked_for(server):
    url = server.new_admin()
    with Home(PGSANDBOX_ADMIN_DATABASE_URL=url) as home:
        old = home.sandbox()
        query(url, "UPDATE pgsandbox_databases SET expires_at = now()")
        with home.sandbox() as active:
            assert listed(home, includeExpired=True) == [active.id, old.id]
            home.env["PGSANDBOX_AUTO_CLEANUP"] = "1"
            with home.sandbox() as new:
                assert listed(home, includeExpired=True) == [new.id, active.id]


def test_quota_holds_under_parallel_calls(shared_home, owner):
    env = {"PGSANDBOX_MAX_ACTIVE_DATABASES_PER_OWNER": 2}
    with shared_home.mcp(env=env) as one, shared_home.mcp(env=env) as two:
        calls = [(mcp, mcp.begin("create_database", owner=owner)) for mcp in (one, two) * 5]
        envelopes = [mcp.finish(call) for mcp, call in calls]
        ids = [e["result"]["databaseId"] for e in envelopes if e["ok"]]
        assert [e["errors"][0]["code"] for e in envelopes if not e["ok"]] == ["quota_exceeded"] * 8
        assert sorted(listed(one, owner=owner, includeExpired=True)) == sorted(ids)
        for id in ids:
            one.ok("delete_database", databaseId=id)


def test_quota_counts_an_owners_unexpired_sandboxes(shared_home, owner):
    with shared_home.mcp(env={"PGSANDBOX_MAX_ACTIVE_DATABASES_PER_OWNER": 1}) as mcp, \
            mcp.sandbox(owner=owner) as first, mcp.sandbox(), mcp.sandbox(owner=" "):
        first.ok("extend_ttl", ttlMinutes=5)
        expire(shared_home, first)
        with mcp.sandbox(owner=owner):
            assert first.error("extend_ttl", ttlMinutes=5)["code"] == "quota_exceeded"
        first.ok("extend_ttl", ttlMinutes=5)
        assert mcp.error("create_database", owner=owner)["code"] == "quota_exceeded"
