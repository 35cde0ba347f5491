"""Inputs that save a call: the start of an id, a filter by label, and credentials at creation."""
import json
import uuid

import pytest

from support.harness import Sandbox, query


def test_eight_characters_of_an_id_are_enough(mcp, db):
    whole = db.created["databaseId"]
    for start in whole[:8], whole[:9], whole[:35], f" {whole[:8].upper()}\n":
        assert mcp.ok("run_sql", databaseId=start, sql="SELECT 1")["databaseId"] == whole
    assert mcp.error("delete_database", databaseId=whole[:7])["code"] == "database_not_found"
    assert mcp.error("list_tables", databaseId=whole[1:9].replace("-", "0"))["code"] == (
        "database_not_found")


def test_a_prefix_of_two_ids_chooses_neither(shared_home, mcp, db):
    whole = db.created["databaseId"]
    twin = whole[:9] + "0000-0000-0000-000000000000"
    shared_home.admin("INSERT INTO pgsandbox_databases (database_id, profile_name, database_name, "
                      "role_name, role_password, expires_at) VALUES (%s, 'local', %s, %s, '', "
                      "now() + interval '1 hour')", (twin, twin, twin))
    try:
        error = mcp.error("delete_database", databaseId=whole[:8])
        assert error["code"] == "ambiguous_selector"
        assert whole in error["message"] and twin in error["message"]
        assert mcp.ok("list_tables", databaseId=whole[:16])["databaseId"] == whole
    finally:
        shared_home.admin("DELETE FROM pgsandbox_databases WHERE database_id = %s", (twin,))


def test_a_list_is_filtered_by_labels(shared_home, mcp):
    run = uuid.uuid4().hex + "x"

    def listed(**filters):
        return [row["purpose"] for row in mcp.ok("list_databases", **filters)["databases"]]

    with mcp.sandbox(nameHint="a", owner=run, labels={"run": run, "n": 1}), \
            mcp.sandbox(nameHint="b", labels={"run": run, "n": 2}):
        assert listed(labels={"run": run}) == ["b", "a"]
        assert listed(labels={"run": run}, owner=run) == ["a"]
        assert listed(labels={"n": 2}, owner=run) == []
        (row,) = shared_home.envelope("list-databases", "--label", f"run={run}", "--label",
                                      "n=2")["result"]["databases"]
        assert row["purpose"] == "b"
    assert "labels" in mcp.error("list_databases", source="x", labels={"a": 1})["message"]


@pytest.mark.slow
def test_every_creating_tool_gives_credentials_if_asked(mcp, db):
    name = uuid.uuid4().hex
    db.ok("create_template_from_sandbox", templateName=name)
    assert "connectionString" not in db.created
    for tool, inputs in {"create_database": {}, "clone_database": {"sourceDatabaseUrl": db.url()},
                         "fork_database": {"databaseId": db.created["databaseId"]},
                         "create_sandbox_from_template": {"templateName": name}}.items():
        with Sandbox(mcp, mcp.ok(tool, includeCredentials=True, **inputs)) as box:
            url = box.created["connectionString"]
            assert query(url, "SELECT current_database()") == [(box.created["databaseName"],)]
            assert box.created["connectionStrings"]["direct"] == url
    mcp.ok("delete_template", templateName=name)


def test_no_tool_declares_an_input_twice(shared_home):
    def distinct(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    with shared_home.mcp() as mcp:
        mcp.begin_request("tools/list")
        assert json.loads(mcp.next_line(), object_pairs_hook=distinct)["result"]["tools"]
