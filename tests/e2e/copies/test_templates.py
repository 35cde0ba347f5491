"""Templates: the files that last, and the cache that makes a copy quick."""
import json
import subprocess

import psycopg2
import pytest

from cases.template import ALTER_AND_DROP_ALL, FORCED, POPULATED, attached, open_site
from support.harness import BIN_DIR, MAJOR, Home, Sandbox, query, wait_until

pytestmark = pytest.mark.halved

META = {"templateName", "profile", "sourceSandboxId", "sourceDatabaseName", "createdAt",
        "createdBy", "owner", "postgresVersion", "sizeBytes", "notes", "privacyWarning"}


@pytest.fixture(scope="module", params=["managed", "ordinary"])
def site(request, server):
    with Home() as home, open_site(request.param, home, server) as made:
        yield made


def holding(site, value):
    return site.sandbox(f"CREATE TABLE t AS SELECT {value} AS n")


def dump_as_baseline(box, path):
    subprocess.run([BIN_DIR / "pg_dump", "-Fc", "--no-owner", "--no-acl", "-f", path, box.url()],
                   check=True)


@pytest.mark.sampled(1)
def test_keys_envelopes_and_files(site):
    mcp, handle = site.mcp, {"type": "template", "profile": site.profile, "templateName": "a.b-C_1"}
    with site.sandbox("CREATE TABLE t AS SELECT 1 AS n", owner="ann") as source:
        before = site.inventory()
        made = source.call("create_template_from_sandbox", templateName=" a.b-C_1 ",
                           createdBy="bob", notes="naïve\n")
        meta, dump = made["result"]["metadata"], site.templates / "a.b-C_1.dump"
        assert set(meta) >= META and meta["postgresVersion"].startswith(str(MAJOR))
        assert meta.items() >= {
            "templateName": "a.b-C_1", "profile": site.profile, "sourceSandboxId": source.id,
            "sourceDatabaseName": source.name, "createdBy": "bob", "owner": "ann",
            "notes": "naïve\n", "sizeBytes": dump.stat().st_size}.items()
        assert site.read_metadata("a.b-C_1").items() >= meta.items()
        assert dump.read_bytes().startswith(b"PGDMP")
        assert {path.stat().st_mode & 0o777 for path in site.templates.glob("a.b-C_1.*")} == {0o600}

        listed = mcp.call("list_templates")
        assert listed["result"] == [meta]
        assert listed["detailHandles"] == [{"type": "template-list", "profile": site.profile}]

        restored = mcp.call("create_sandbox_from_template", templateName="a.b-C_1", owner="cy",
                            labels={"k": 1}, ttlMinutes=5)
        with Sandbox(mcp, restored["result"]) as copy:
            assert set(copy.created) >= {"profile", "expiresAt", "connectionStringRedacted",
                                         "connectionStringsRedacted", "connectionUsage"}
            assert (copy.created["templateName"], copy.created["method"]) == ("a.b-C_1", "native")
            (row,) = mcp.ok("list_databases", owner="cy")["databases"]
            assert (row["purpose"], row["labels"]) == ("a.b-C_1", {"k": 1})
            assert 0 < row["expiresInSeconds"] <= 300
        for envelope in (made, restored):
            assert meta["privacyWarning"] in envelope["warnings"]

        deleted = mcp.call("delete_template", templateName="a.b-C_1")
        assert deleted["result"] == {"templateName": "a.b-C_1", "deleted": True}
        for envelope in (made, restored, deleted):
            assert (envelope["detailHandles"], envelope["changedObjects"]) == ([handle], None)
        assert mcp.ok("delete_template", templateName="a.b-C_1")["deleted"] is False
        assert mcp.ok("list_templates") == [] and site.inventory() == before


@pytest.mark.parametrize("tool", ["create_template_from_sandbox", "create_sandbox_from_template",
                                  "delete_template", "reset_database"])
def test_bad_names(db, tool):
    tools = db if tool in ("create_template_from_sandbox", "reset_database") else db.tools
    for name in ("..", ".", "../x", "a b", "x" * 81):
        assert tools.error(tool, templateName=name)["code"] == "invalid_artifact_name"


def test_an_absent_template(mcp):
    envelope = mcp.call("create_sandbox_from_template", templateName="absent")
    assert envelope["errors"][0]["code"] == "template_not_found"
    assert envelope["changedObjects"] == {"added": 0, "removed": 0, "changed": 0}


@pytest.mark.sampled(1)
def test_a_copy_is_whole_and_its_own(site):
    with site.sandbox(POPULATED + FORCED) as source:
        expected = site.contents(source)
        with site.template(source) as name, site.copy(name) as first:
            assert site.contents(source) == expected
            site.assert_independent(source)
            source.ok("delete_database")
            assert first.created["method"] == "native" and site.contents(first) == expected
            site.assert_independent(first)
            query(first.url(), ALTER_AND_DROP_ALL)

            site.drop_cache(name)
            with site.copy(name) as second:
                assert site.contents(second) == expected
                site.assert_independent(second)
                with pytest.raises(psycopg2.OperationalError, match="denied|pg_hba.conf"):
                    query(first.url(), "SELECT 1", dbname=second.name)
                query(second.url(), ALTER_AND_DROP_ALL)
            with site.copy(name) as third:
                assert third.created["method"] == "native" and site.contents(third) == expected


@pytest.mark.slow
def test_pg_restore_steps_in_when_a_native_copy_fails(site):
    with site.sandbox(POPULATED + FORCED) as source, site.template(source) as name:
        (cache,) = site.caches(name)
        site.sql(f"ALTER DATABASE {cache} ALLOW_CONNECTIONS true")
        site.sql(f"GRANT SELECT ON scratch TO {source.role}", dbname=cache)
        site.sql(f"ALTER DATABASE {cache} ALLOW_CONNECTIONS false")
        with site.copy(name) as copy:
            assert copy.created["method"] == "restore"
            assert site.contents(copy) == site.contents(source)
            site.assert_independent(copy)
            query(copy.url(), ALTER_AND_DROP_ALL)


@pytest.mark.sampled(1)
def test_a_template_of_a_sandbox_in_use(site):
    with site.sandbox(POPULATED + FORCED * site.superuser) as source, attached(source) as client:
        client.execute("INSERT INTO scratch VALUES (9)")
        with site.template(source) as name, site.copy(name) as copy:
            assert site.contents(copy) == site.contents(source)
        client.execute("SELECT count(*) FROM scratch")
        assert client.fetchall() == [(3,)]


@pytest.mark.sampled(1)
def test_a_template_that_the_baseline_wrote(site):
    site.templates.mkdir(parents=True, exist_ok=True)
    with site.sandbox(POPULATED) as source:
        dump_as_baseline(source, site.templates / "old.dump")
        rows = site.contents(source)
    meta = {"templateName": "old", "profile": site.profile, "sourceSandboxId": source.id,
            "sourceDatabaseName": source.name, "createdAt": "2025-01-02T03:04:05.123456789Z",
            "createdBy": None, "owner": None, "postgresVersion": f"{MAJOR}.1 (Debian)",
            "sizeBytes": (site.templates / "old.dump").stat().st_size, "notes": None,
            "privacyWarning": "Take care."}
    (site.templates / "old.json").write_text(json.dumps(meta, indent=2) + "\n")
    (listed,) = site.mcp.ok("list_templates")
    assert listed.items() >= meta.items()
    with site.copy("old") as first, site.copy("old") as second:
        assert second.created["method"] == "native"
        for copy in (first, second):
            assert {**site.contents(copy), "checksum": 0} == {**rows, "checksum": 0}
            site.assert_independent(copy)
            assert query(copy.url(), "SELECT policyname FROM pg_policies "
                         "WHERE current_user = ANY (roles) ORDER BY 1") == [("few",), ("visible",)]
    assert site.mcp.ok("delete_template", templateName="old")["deleted"]


@pytest.mark.sampled(1)
def test_the_dump_is_the_truth(site):
    with holding(site, 1) as source, site.template(source) as name:
        source.sql("UPDATE t SET n = 2")
        dump_as_baseline(source, site.templates / f"{name}.dump")
        with site.copy(name) as first, site.copy(name) as second:
            assert first.value("TABLE t") == second.value("TABLE t") == 2
            assert second.created["method"] == "native" and len(site.caches(name)) == 1

        (site.templates / f"{name}.dump").write_bytes(b"PGDMP, and no more")
        before = site.mcp.ok("list_databases")["databases"]
        error = site.mcp.error("create_sandbox_from_template", templateName=name)
        assert error["code"] == "template_restore_failed"
        assert len(site.mcp.ok("list_databases")["databases"]) == len(before)


@pytest.mark.sampled(1)
def test_a_cache_is_no_sandbox(site):
    with holding(site, 1) as source, site.template(source) as name:
        (cache,) = site.caches(name)
        listed = site.mcp.ok("list_databases", includeExpired=True)["databases"]
        assert [row["databaseId"] for row in listed] == [source.id]
        for tool in ("get_connection_string", "delete_database", "fork_database", "reset_database"):
            assert site.mcp.error(tool, databaseName=cache)["code"] == "database_not_found"
        assert site.mcp.ok("cleanup_expired")["deleted"] == []
        with pytest.raises(psycopg2.OperationalError, match="not currently accepting|pg_hba.conf"):
            query(source.url(), "SELECT 1", dbname=cache)
    assert site.sql("SELECT 1 FROM pg_database WHERE datname = %s", [cache]) == []
    assert site.caches(name) == []


@pytest.mark.slow
def test_twenty_copies_while_it_is_replaced(site):
    mcp, before = site.mcp, site.inventory()
    with holding(site, 1) as old, holding(site, 2) as new, site.template(old) as name:
        calls = [mcp.begin("create_sandbox_from_template", templateName=name) for _ in range(10)]
        replacing = mcp.begin("create_template_from_sandbox", databaseId=new.id, templateName=name,
                              replace=True)
        calls += [mcp.begin("create_sandbox_from_template", templateName=name) for _ in range(10)]
        envelopes = [mcp.finish(call) for call in [replacing, *calls]]
        assert [envelope["errors"] for envelope in envelopes] == [[]] * 21
        for envelope in envelopes[1:]:
            with Sandbox(mcp, envelope["result"]) as copy:
                assert copy.value("TABLE t") in (1, 2)
        with site.copy(name) as copy:
            assert (copy.value("TABLE t"), copy.created["method"]) == (2, "native")
        assert len(site.caches(name)) == 1
    assert site.inventory() == before


@pytest.mark.sampled(1)
def test_a_slow_replacement_holds_up_nothing_and_its_failure_changes_nothing(site):
    mcp = site.mcp
    with (holding(site, 1) as old, holding(site, 2) as new, site.template(old) as name,
          attached(new) as client):
        before, meta = site.inventory(), site.read_metadata(name)
        client.execute("LOCK t")
        slow = mcp.begin("create_template_from_sandbox", databaseId=new.id, templateName=name,
                         replace=True)
        wait_until(lambda: site.sql("SELECT 1 FROM pg_stat_activity WHERE datname = %s "
                                    "AND wait_event_type = 'Lock'", [new.name]), "the dump waits")
        with site.copy(name) as copy, site.fork(old) as fork:
            assert copy.value("TABLE t") == fork.value("TABLE t") == 1
        assert new.value("SELECT 3") == 3 and mcp.ok("list_templates")[0].items() <= meta.items()
        assert slow not in mcp.unclaimed
        mcp.cancel(slow)
        wait_until(lambda: site.inventory() == before, "all is as it was")
        assert site.read_metadata(name) == meta
        with site.copy(name) as copy:
            assert (copy.value("TABLE t"), copy.created["method"]) == (1, "native")


def test_a_template_is_replaced_only_when_asked(mcp, db):
    def saved():
        with Sandbox(mcp, mcp.ok("create_sandbox_from_template", templateName=db.id)) as copy:
            return copy.value("TABLE t")
    db.sql("CREATE TABLE t AS SELECT 1")
    calls = [mcp.begin("create_template_from_sandbox", databaseId=db.id, templateName=db.id)
             for _ in range(3)]
    assert sorted(error["code"] for call in calls for error in mcp.finish(call)["errors"]) == [
        "template_exists"] * 2
    db.sql("DROP TABLE t; CREATE TABLE t AS SELECT 2")
    error = db.error("create_template_from_sandbox", templateName=db.id)
    assert error["code"] == "template_exists" and "replace" in error["hint"] and saved() == 1
    db.ok("create_template_from_sandbox", templateName=db.id, replace=True)
    assert saved() == 2
    mcp.ok("delete_template", templateName=db.id)
    (tool,) = [each for each in mcp.request("tools/list")["result"]["tools"]
               if each["name"] == "create_template_from_sandbox"]
    assert tool["annotations"]["destructiveHint"] is True
