"""What one named token has made does not exist for another."""
import contextlib
import json
import uuid

import psycopg2
import pytest

from support.harness import BUILD, Home, Sandbox, Server, wait_until
from support.tokens import holder
from support.web import head, sleepers, sleeping, tool_call


@pytest.fixture(scope="module")
def home():
    """Has a pool, and a repository whose migration gives each build a value of its own."""
    with Home(PGSANDBOX_POOL_SIZE="1") as made:
        (made.path / "repo/db").mkdir(parents=True)
        (made.path / "repo/.pgsandbox").mkdir()
        (made.path / "repo/.pgsandbox/project.json").write_text('{"migrationPaths": ["db"]}')
        (made.path / "repo/db/1.sql").write_text("CREATE TABLE t AS SELECT random() AS v;")
        yield made


@pytest.fixture(scope="module")
def web(home):
    with home.serve("--repo-root", home.path / "repo") as made:
        yield made


@pytest.fixture
def alice(home, web):
    return holder(home, web)


@pytest.fixture
def bob(home, web):
    return holder(home, web)


def ids(client, **filters):
    listed = client.ok("list_databases", includeExpired=True, **filters)["databases"]
    return {each["databaseId"] for each in listed}


def templates(client):
    return [(each["templateName"], each.get("shared", False))
            for each in client.ok("list_templates")
            if "templateId" not in each]


def copy_of(client, **inputs):
    tool = "create_sandbox_from_template" if "templateName" in inputs else "create_database"
    return Sandbox(client, client.ok(tool, **inputs))


def test_anothers_sandbox_gives_the_answers_of_a_missing_one(home, web, alice, bob):
    box, missing = alice.sandbox(), str(uuid.uuid4())
    box.ok("create_schema_snapshot", snapshotName="s")
    assert box.value("SELECT 1") == 1  # which leaves a session for the next call
    values = {"sql": "SELECT 1", "templateName": "t", "snapshotName": "s", "table": "t",
              "repoPath": ".", "command": ["true"], "ttlMinutes": 5, "baseDigest": {},
              "rows": 1}
    further = {"check_migration": ["sql"], "run_repo_command": ["command"]}
    tried = set()
    tools = bob.request("tools/list")["result"]["tools"]
    for tool in sorted(tools, key=lambda each: each["name"] != "run_sql"):
        schema = tool["inputSchema"]
        if "databaseId" not in schema["properties"]:
            continue
        wanted = schema.get("required", []) + further.get(tool["name"], [])
        inputs = {key: values[key] for key in wanted if key != "databaseId"}
        theirs, absent = (json.dumps(bob.call(tool["name"], databaseId=each, **inputs))
                          for each in (box.id, missing))
        assert theirs.replace(box.id, missing) == absent and '"ok": false' in absent, tool["name"]
        tried |= {tool["name"]} if "there is no sandbox" in absent else set()
    assert {"run_sql", "delete_database", "fork_database", "list_schema_snapshots",
            "get_connection_string", "check_migration", "run_repo_command"} - tried == set()
    for key, name in ("databaseId", box.id[:8]), ("databaseName", box.name):
        assert bob.error("list_tables", **{key: name})["message"] == f"there is no sandbox {name}"
    read = bob.request("resources/read", {"uri": f"pgsandbox://sandboxes/{box.id}/schema"})
    assert read["error"]["message"] == f"there is no sandbox {box.id}"

    # A front that checks nothing has other verbs too.
    for verb, body in ("hold", {"hold": 1, "release": True}), ("end_backend", {"pid": 1}):
        request = {"verb": verb, "token": bob.token, "body": {"databaseId": box.id, **body}}
        envelope = home.envelope("serve", stdin=json.dumps(request),
                                 executable=BUILD / "tests/unit/raw_front")
        assert envelope["errors"][0]["code"] == "database_not_found"

    with web.sandbox(owner=bob.name) as labelled:
        assert ids(bob) == ids(bob, owner=bob.name) == ids(bob, owner=alice.name) == set()
        assert ids(alice) == {box.id} and ids(web) >= {box.id, labelled.id}
    assert web.ok("extend_ttl", databaseId=box.id, ttlMinutes=5)
    box.ok("extend_ttl", ttlMinutes=6)
    home.admin("UPDATE pgsandbox_databases SET expires_at = now() WHERE database_id = %s", [box.id])
    assert bob.ok("cleanup_expired", dryRun=True)["selected"] == []
    assert bob.ok("cleanup_expired")["deleted"] == []
    assert alice.ok("cleanup_expired", owner=bob.name)["deleted"] == []
    assert alice.ok("cleanup_expired")["deleted"] == [box.id]
    assert bob.error("list_tables", databaseId=box.id)["message"] == f"there is no sandbox {box.id}"
    assert home.admin("SELECT event_type, details ->> 'caller' FROM pgsandbox_events "
                      "WHERE database_id = %s AND event_type !~ 'snapshot' ORDER BY created_at",
                      [box.id]) == [("create_database", alice.name), ("extend_ttl", None),
                                    ("extend_ttl", alice.name), ("cleanup_expired", alice.name)]


def test_the_owner_is_the_tokens_name_and_its_quota_binds(home, web, bob):
    def await_spare():
        return wait_until(lambda: home.admin(
            "SELECT database_id FROM pgsandbox_databases WHERE state = 'spare' "
            "AND labels ->> 'source' !~ '-'"), "the pool has an empty spare")[0][0]

    one = holder(home, web, "--quota", "1")
    with web.sandbox(owner=one.name):
        spare = await_spare()
        made = one.call("create_database", owner=bob.name)
        assert one.name in made["warnings"][0]
    with Sandbox(one, made["result"]) as box:
        assert box.id == spare and ids(bob) == set()
        assert [each["owner"] for each in one.ok("list_databases")["databases"]] == [one.name]
        await_spare()
        for error in one.error("create_database", owner="x"), box.error("fork_database"):
            assert error["code"] == "quota_exceeded" and "its token allows 1" in error["message"]
    assert home.admin("SELECT DISTINCT details ->> 'caller' FROM pgsandbox_events "
                      "WHERE database_id = %s", [box.id]) == [(one.name,)]


def test_each_caller_has_its_own_templates_and_can_read_the_operators(home, web, alice, bob):
    def save(client, text):
        with client.sandbox() as box:
            box.sql(f"CREATE TABLE t AS SELECT '{text}' AS v")
            box.ok("create_template_from_sandbox", templateName="seed")

    def caches():
        return home.admin("SELECT database_id FROM pgsandbox_databases "
                          "WHERE state = 'template' AND purpose = 'seed'")

    absent = bob.error("create_sandbox_from_template", templateName="seed")
    save(alice, "hers")
    assert bob.error("create_sandbox_from_template", templateName="seed") == absent
    assert templates(bob) == templates(web) == []
    assert not bob.ok("delete_template", templateName="seed")["deleted"]
    save(web, "shared")
    before = caches()
    assert (templates(alice), templates(bob)) == ([("seed", False)], [("seed", True)])
    assert bob.error("delete_template", templateName="seed")["code"] == "permission_denied"
    with copy_of(bob, templateName="seed") as box:
        assert box.value("TABLE t") == "shared"
    hers = copy_of(alice, templateName="seed")
    web.ok("reset_database", databaseId=hers.id)
    assert hers.value("TABLE t") == "hers"

    purged = home.envelope("token", "purge", alice.name, "--json")["result"]
    assert (purged["deletedSandboxes"], purged["deletedTemplates"]) == ([hers.id], ["seed"])
    assert templates(alice) == [("seed", True)] and len(before) == 1 and caches() == before


def test_a_tokens_build_is_served_to_nobody_else(home, web, alice, bob):
    def built_value(client):
        with copy_of(client, migrated=True, repoPath=".") as box:
            return box.value("TABLE t")

    hers = built_value(alice)
    (build,) = [each["templateId"] for each in alice.ok("list_templates")
                if "templateId" in each]
    for name in build, "migrated":
        error = bob.error("create_sandbox_from_template", templateName=name)
        assert error["code"] == "template_not_found"
    assert built_value(web) == built_value(bob) != hers == built_value(alice)


def test_revoking_cancels_that_tokens_running_calls(home, alice, bob):
    hers, his = alice.sandbox(), bob.sandbox()
    with his, sleeping(home, alice, hers) as call, sleeping(home, bob, his):
        home.run("token", "revoke", alice.name, check=True)
        assert call.getresponse().status == 401
        wait_until(lambda: not sleepers(home, hers), "her statement has ended")
        assert sleepers(home, his)


@pytest.mark.slow
def test_revoking_cancels_an_operation_on_a_server_that_is_otherwise_idle(home, alice):
    box = alice.sandbox()
    box.ok("run_sql", sql="SELECT pg_sleep(600)", background=True)
    wait_until(lambda: sleepers(home, box), "her statement runs")
    home.run("token", "revoke", alice.name, check=True)
    wait_until(lambda: not sleepers(home, box), "her statement has ended")


def test_a_request_whose_body_comes_after_the_revocation_is_refused(home, alice):
    box = alice.sandbox()
    box.sql("SELECT 1")  # which leaves a session, so that the next call needs no admin worker
    body = json.dumps(tool_call("run_sql", databaseId=box.id, sql="CREATE TABLE late ()")).encode()
    with alice.connect() as connection, connection.makefile("rb") as answer:
        connection.sendall(head(alice, len(body), "Expect: 100-continue\r\n"))
        assert b" 100 " in answer.readline() + answer.readline()
        home.run("token", "revoke", alice.name, check=True)
        connection.sendall(body)
        assert b" 401 " in answer.readline()
    assert home.admin("SELECT to_regclass('late')", dbname=box.name) == [(None,)]


@pytest.mark.slow
def test_commands_leases_checks_and_dedicated_sandboxes_are_the_callers(home, web, alice, bob):
    lease = ("import os, urllib.request as r; "
             "print(r.urlopen(os.environ['PGSANDBOX_LEASE_URL'], b'').status)")
    with alice.sandbox(dedicated=True) as own:
        assert own.value("SELECT 1") == 1 and ids(bob) == set()
        assert bob.error("delete_database", databaseId=own.id)["code"] == "database_not_found"
        own.ok("create_template_from_sandbox", templateName="own")
        with copy_of(alice, templateName="own") as copy:
            assert ids(alice) == {own.id, copy.id}
    with alice.sandbox() as box:
        assert box.ok("check_migration", sql="CREATE TABLE t ()")
        ran = box.ok("run_repo_command", repoPath=".", command=["python3", "-c", lease])
        assert ran["stdout"].startswith("20")
    with web.sandbox() as box:
        box.ok("create_template_from_sandbox", templateName="common")
    ran = alice.ok("run_repo_command", templateName="common", repoPath=".",
                   command=["python3", "-c", lease])
    assert ran["stdout"].startswith("20") and web.ok("delete_template", templateName="common")
    wait_until(lambda: not ids(alice), "the copies are gone")


def test_sources_writes_and_a_crowded_server_name_nothing_of_others():
    with Server(["max_connections=30"]) as server, Home() as home, contextlib.ExitStack() as stack:
        server.sql("CREATE ROLE fixer LOGIN PASSWORD 'fixer'")
        server.sql("CREATE DATABASE shop OWNER fixer")
        source = {"url": server.url("fixer", "fixer", "shop"), "allowWrites": True}
        (home.path / "config.json").write_text(json.dumps({
            "defaultProfile": "main", "profiles": [{"name": "main", "adminUrl": server.url()}],
            "sources": {"my-shop": source, "hidden": source}}))
        home.env["PGSANDBOX_CONFIG"] = str(home.path / "config.json")
        web = stack.enter_context(home.serve())
        alice, bob = (holder(home, web, "--source", "MY_SHOP") for _ in range(2))
        assert holder(home, web).ok("list_profiles")["sources"] == []
        assert alice.ok("run_sql", source="my-shop", sql="SELECT 1")
        for tool, inputs in [("run_sql", {"sql": "SELECT 1"}), ("clone_database", {}),
                             ("execute_write", {"sql": "CREATE TABLE t ()"})]:
            error = alice.error(tool, source="hidden", **inputs)
            assert (error["code"], error["sources"]) == ("unknown_source", ["my-shop"])
        with alice.sandbox() as box:
            assert box.error("generate_rows", like="hidden")["code"] == "unknown_source"

        pending = alice.ok("execute_write", source="my-shop", sql="CREATE TABLE t ()")["pendingId"]
        for tool in "confirm_write", "cancel_write":
            assert bob.error(tool, pendingId=pending)["code"] == "write_not_found"
        web.ok("cancel_write", pendingId=pending)
        audit = map(json.loads, (home.state / "write-audit.jsonl").read_text().splitlines())
        assert [(line["event"], line.get("caller")) for line in audit] == [
            ("proposed", alice.name), ("cancelled", None)]

        box = alice.sandbox()
        url = box.url()
        placed = [json.dumps(each.ok("create_database", profile="auto")) for each in (bob, web)]
        assert '"activeDatabases": null' in placed[0] and "1 active" not in placed[0]
        assert "2 active" in placed[1]
        with contextlib.ExitStack() as crowd:
            with contextlib.suppress(psycopg2.OperationalError):
                while True:
                    crowd.enter_context(contextlib.closing(psycopg2.connect(url)))
            reports = [json.dumps(each.call("doctor")) for each in (alice, bob)]
        assert box.id in reports[0] and "by others" in reports[1]
        assert box.name not in reports[1] and "hidden" not in reports[1]

        bob.ok("list_databases")  # so that a worker is connected before the lock table fills
        culprit = stack.enter_context(contextlib.closing(psycopg2.connect(url)))
        culprit.autocommit = True
        with pytest.raises(psycopg2.errors.OutOfMemory):
            culprit.cursor().execute("SELECT count(pg_advisory_lock(generate_series)) "
                                     "FROM generate_series(1, 200000)")
        error = bob.error("create_database")
        assert error["code"] == "lock_table_full" and "another user" in error["message"]
        assert box.id not in json.dumps(error) and box.name not in json.dumps(error)
        bob.error("delete_database", databaseId=box.id)
        culprit.cursor().execute("SELECT 1")
        assert box.ok("delete_database")["deleted"]
