"""Digests, diffs, snapshots and validate_schema_change."""
import json
import re

import pytest

from support.harness import on_terminal

pytestmark = pytest.mark.halved

BASE = "CREATE TABLE t (id int, a text); CREATE INDEX i ON t (id)"
NO_CHANGES = {"added": 0, "removed": 0, "changed": 0}


def brief(diff):
    return ["{change} {kind} {key}".format(**change) for change in diff["changes"]]


def diff_of(db, before, change):
    db.sql(before)
    base = db.ok("schema_digest")
    db.sql(change)
    return db.ok("schema_diff", baseDigest=base)


def folder(home, db):
    return home.state / "schema-snapshots" / "local" / db.id


def psql(*statements):
    return ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", *(f"--command={s}" for s in statements)]


def shown(home, tool, arguments, *flags, env=None):
    status, text = on_terminal(home, "tool", tool, "--input", json.dumps(arguments), *flags,
                               env=env, errors_too=False)
    assert status == 0
    return text


def test_digest_and_diff(client):
    with client.sandbox() as db:
        db.sql(BASE + "; CREATE TABLE old (); CREATE VIEW v AS SELECT 1 AS n")
        base = db.ok("schema_digest")
        assert (base["databaseId"], base["databaseName"]) == (db.id, db.name)
        assert re.fullmatch("[0-9a-f]{64}", base["checksum"])
        assert [base[f"{kind}Count"] for kind in ("column", "constraint", "index", "extension")
                ] == [3, 0, 1, 1]
        assert base["relationCounts"]["tables"] == 2
        assert base["extensions"] == [{"name": "plpgsql", "version": "1.0"}]
        table = base["tables"][1]
        assert set(table) == {"schema", "name", "relationKind", "columns", "constraints",
                              "indexes", "viewDefinitionHash"}
        assert table["columns"][0] == {"name": "id", "dataType": "integer", "nullable": True,
                                       "defaultExpression": None, "generatedExpression": None}
        assert set(table["indexes"][0]) == {"name", "definitionHash"}
        db.sql("DROP TABLE old; CREATE TABLE new (); CREATE OR REPLACE VIEW v AS SELECT 2 AS n; "
               "ALTER TABLE t ALTER id TYPE bigint, DROP a, ADD b int CONSTRAINT c CHECK (b > 0); "
               "DROP INDEX i")
        diff = db.ok("schema_diff", baseDigest=base)
        assert diff["changed"] and diff["beforeChecksum"] == base["checksum"]
        assert diff["afterChecksum"] == db.ok("schema_digest")["checksum"] != base["checksum"]
    assert (diff["addedTables"], diff["removedTables"]) == (["public.new"], ["public.old"])
    assert diff["addedExtensions"] == diff["removedExtensions"] == diff["changedExtensions"] == []
    same = {change + part: [] for change in NO_CHANGES
            for part in ("Columns", "Indexes", "Constraints")}
    assert diff["changedTables"] == [
        {**same, "table": "public.t", "addedColumns": ["b"], "removedColumns": ["a"],
         "changedColumns": ["id"], "removedIndexes": ["i"], "addedConstraints": ["c"],
         "viewDefinitionChanged": False},
        {**same, "table": "public.v", "viewDefinitionChanged": True}]
    assert brief(diff) == [
        "removed table public.old", "removed column public.t.a", "removed index public.t.i",
        "changed column public.t.id", "changed view public.v", "added table public.new",
        "added column public.t.b", "added constraint public.t.c"]
    assert diff["changes"][3] == {"kind": "column", "key": "public.t.id", "change": "changed",
                                  "before": {"type": "integer"}, "after": {"type": "bigint"}}
    assert diff["changes"][1]["before"]["type"] == "text" and diff["changes"][1]["after"] is None


@pytest.mark.slow
def test_forms_of_base_digest(db):
    db.sql(BASE)
    envelope = db.call("schema_digest")
    digest = envelope["result"]
    outline = {key: value for key, value in digest.items() if key != "objects"}
    forms = [digest, envelope, json.dumps(digest), json.dumps(envelope, sort_keys=True), outline]
    for form in forms:
        diff = db.ok("schema_diff", baseDigest=form)
        assert not diff["changed"] and diff["changes"] == diff["changedTables"] == []
    db.sql("ALTER TABLE t ALTER id TYPE bigint")
    for form in forms:
        answer = db.call("schema_diff", baseDigest=form)
        assert brief(answer["result"]) == ["changed column public.t.id"]
        assert bool(answer["warnings"]) == (form is outline)


def test_bad_base_digests(db):
    db.sql(BASE)
    digest = db.ok("schema_digest")
    objects = digest["objects"]
    for bad in ({}, "{", "[]", "null", digest["checksum"], {**digest, "checksum": None},
                {**digest, "objects": objects[1:]}, {**digest, "objects": [1] * len(objects)},
                {**digest, "objects": None, "tables": [{}]}):
        assert db.error("schema_diff", baseDigest=bad)["code"] == "invalid_base_digest", bad
    assert db.error("schema_diff", baseDigest={**digest, "digestVersion": 99})[
        "code"] == "schema_digest_version_mismatch"
    for entry in objects:  # ids and parents are no part of the checksum
        entry["parent"] = entry["id"]
    db.sql("ALTER TABLE t DROP a")
    assert "removed column public.t.a" in brief(db.ok("schema_diff", baseDigest=digest))


@pytest.mark.sampled(2)
@pytest.mark.parametrize("change, expected", [
    ("ALTER TABLE s.t RENAME TO u", [("s.t", "s.u")]),
    ("ALTER TABLE s.t RENAME a TO c", [("s.t.a", "s.t.c")]),
    ("ALTER INDEX s.i RENAME TO j", [("s.t.i", "s.t.j")]),
    ("ALTER SCHEMA s RENAME TO z", [("s", "z")]),
    ("ALTER TABLE s.t SET SCHEMA public", [("s.t", "public.t")]),
    ("ALTER TABLE s.t RENAME a TO c; ALTER TABLE s.t RENAME b TO a; ALTER TABLE s.t RENAME c TO b",
     [("s.t.b", "s.t.a"), ("s.t.a", "s.t.b")]),
    ("ALTER TABLE s.t RENAME TO x; ALTER TABLE s.o RENAME TO t; ALTER TABLE s.x RENAME TO o",
     [("s.t", "s.o"), ("s.o", "s.t")])])
def test_renames(db, change, expected):
    diff = diff_of(db, "CREATE SCHEMA s; CREATE TABLE s.t (id int, a text, b text); "
                   "CREATE INDEX i ON s.t (id); CREATE TABLE s.o (id bigint)", change)
    assert diff["changed"] and diff["changeCounts"] == {**NO_CHANGES, "renamed": len(expected)}
    assert [(c["before"], c["after"]) for c in diff["changes"]] == [
        ({"key": old}, {"key": new}) for old, new in expected]


def test_a_new_table_of_the_old_name_hides_no_dropped_column(db):
    diff = diff_of(db, BASE, "ALTER TABLE t RENAME TO u; ALTER TABLE u DROP a; "
                   "CREATE TABLE t (a text)")
    assert brief(diff) == ["removed column public.t.a", "renamed table public.u",
                           "added table public.t", "added column public.t.a"]


def test_no_renames_across_sandboxes(mcp, db):
    db.sql(BASE)
    base = db.ok("schema_digest")
    with mcp.sandbox() as other:
        other.sql(BASE)
        assert brief(other.ok("schema_diff", baseDigest=base)) == []
        other.sql("ALTER TABLE t RENAME a TO b")
        assert brief(other.ok("schema_diff", baseDigest=base)) == [
            "removed column public.t.a", "added column public.t.b"]


def test_a_long_value_is_shown_where_it_differs(db):
    comment = "COMMENT ON TABLE t IS '" + "é" * 2000 + "{}'"
    (change,) = diff_of(db, f"{BASE}; {comment.format('old')}", comment.format("new"))["changes"]
    assert re.fullmatch("…é{1,200}old", change["before"]["comment"])
    assert re.fullmatch("…é{1,200}new", change["after"]["comment"])


def test_cut_lists_keep_the_worst_and_count_all(db):
    db.sql("CREATE TABLE z ()")
    db.ok("create_schema_snapshot", snapshotName="s")
    db.sql(f"DROP TABLE z; CREATE TABLE a ({', '.join(f'c{n} int' for n in range(150))})")
    diff = db.ok("diff_schema_snapshot", snapshotName="s")
    assert diff["truncated"] and len(diff["added"]) == 50
    assert diff["changesTruncated"] and len(diff["changes"]) == 100
    assert diff["changedObjects"] == {"added": 151, "removed": 1, "changed": 0}
    assert diff["changeCounts"] == {**diff["changedObjects"], "renamed": 0}
    assert brief(diff)[:2] == ["removed table public.z", "added table public.a"]


def test_terminal_view(shared_home, db):
    db.sql("CREATE TABLE t (id int, a text, k int); CREATE INDEX i ON t (k)")
    db.ok("create_schema_snapshot", snapshotName="s")
    db.sql('ALTER TABLE t ALTER id TYPE bigint, DROP a, ADD "b\x1b[2J" int; '
           "ALTER INDEX i RENAME TO j")
    call = (shared_home, "diff_schema_snapshot", {"databaseId": db.id, "snapshotName": "s"})
    plain, coloured = shown(*call, env={"NO_COLOR": "1"}), shown(*call)
    assert "\x1b" not in plain and re.sub("\x1b\\[[0-9;]*m", "", coloured) == plain
    assert "\x1b[31m- column public.t.a" in coloured and "\x1b[32m+ column" in coloured
    assert plain.startswith("- column public.t.a  text\n~ column public.t.id\n"
                            "    type: integer -> bigint\n> index public.t.i -> public.t.j\n")
    assert plain.endswith("\nSchema changes: 1 added, 1 removed, 1 changed, 1 renamed.\n")
    assert json.loads(shown(*call, "--json")) == db.call(call[1], snapshotName="s")


def test_snapshots(client, shared_home):
    with client.sandbox() as db:
        db.sql(BASE)
        where = {"profile": "local", "databaseId": db.id}
        handles = [{"type": "schema-snapshot", **where, "snapshotName": "s"}]
        made = db.call("create_schema_snapshot", snapshotName="s", notes="né")
        assert (made["changedObjects"], made["detailHandles"]) == (NO_CHANGES, handles)
        digest = db.ok("schema_digest")
        assert made["result"] == {
            **where, "snapshotName": "s", "databaseName": db.name, "notes": "né",
            "createdAt": made["result"]["createdAt"], "digestVersion": digest["digestVersion"],
            "postgresVersion": db.value("SHOW server_version"), "objectCounts": {
                "tables": 1, "partitionedTables": 0, "views": 0, "materializedViews": 0,
                "foreignTables": 0, "columns": 2, "constraints": 0, "indexes": 1, "extensions": 1}}
        listed = db.call("list_schema_snapshots")
        assert (listed["result"], listed["changedObjects"]) == ([made["result"]], None)
        assert listed["detailHandles"] == [{"type": "schema-snapshot-list", **where}]
        db.sql("ALTER TABLE t ALTER id TYPE bigint, DROP a, ADD b int")
        answer = db.call("diff_schema_snapshot", snapshotName="s")
        diff = answer["result"]
        assert answer["detailHandles"] == handles
        assert answer["changedObjects"] == diff["changedObjects"] == dict.fromkeys(NO_CHANGES, 1)
        assert digest["checksum"] == diff["fromFingerprint"] != diff["toFingerprint"]
        assert diff["added"] == [{"kind": "column", "key": "public.t.b"}]
        assert diff["removed"] == [{"kind": "column", "key": "public.t.a"}]
        (changed,) = diff["changed"]
        assert changed["beforeFingerprint"] != changed["afterFingerprint"]
        for deleted in (True, False):
            assert db.ok("delete_schema_snapshot", snapshotName="s") == {
                "snapshotName": "s", "deleted": deleted}
        assert db.error("diff_schema_snapshot", snapshotName="s")["code"] == "snapshot_not_found"


def test_snapshot_names(db):
    names = [".hidden", "a", "a-b", "a.json", "x" * 80]
    for name in reversed(names):
        db.ok("create_schema_snapshot", snapshotName=name)
    assert [row["snapshotName"] for row in db.ok("list_schema_snapshots")] == names
    for verb in ("create", "diff", "delete"):
        for name in ("..", "../a", "a b", "x" * 81):
            assert db.error(f"{verb}_schema_snapshot", snapshotName=name)[
                "code"] == "invalid_artifact_name"


def test_a_snapshot_is_replaced_whole_or_not_at_all(shared_home, db):
    path = folder(shared_home, db) / "s.json"
    db.ok("create_schema_snapshot", snapshotName="s", notes="first")
    with path.open() as reader:
        db.ok("create_schema_snapshot", snapshotName="s", notes="second")
        assert json.load(reader)["notes"] == "first"
    assert list(path.parent.iterdir()) == [path] and path.stat().st_mode & 0o777 == 0o600
    path.with_name("s.json.new").mkdir()
    assert db.error("create_schema_snapshot", snapshotName="s")["code"] == "schema_snapshot_failed"
    path.with_name("s.json.new").rmdir()
    stored = json.loads(path.read_text())
    assert (stored["formatVersion"], stored["notes"]) == (1, "second")


def test_a_bad_snapshot_is_a_warning(shared_home, db):
    db.ok("create_schema_snapshot", snapshotName="good")
    text = (folder(shared_home, db) / "good.json").read_text()
    for content, code in [
            (text[:200], "schema_snapshot_failed"), ("", "schema_snapshot_failed"),
            ("[]", "schema_snapshot_failed"), ("null", "schema_snapshot_failed"),
            (json.dumps({**json.loads(text), "digest": {}}), "schema_snapshot_failed"),
            (json.dumps({**json.loads(text), "formatVersion": 2}), "unsupported_format")]:
        (folder(shared_home, db) / "bad.json").write_text(content)
        listed = db.call("list_schema_snapshots")
        assert [row["snapshotName"] for row in listed["result"]] == ["good"], content
        assert len(listed["warnings"]) == 1 and "bad" in listed["warnings"][0], content
        assert db.error("diff_schema_snapshot", snapshotName="bad")["code"] == code
        assert db.ok("delete_schema_snapshot", snapshotName="bad")["deleted"]


def test_snapshots_go_with_their_sandbox(mcp, shared_home, db):
    with mcp.sandbox() as deleted, mcp.sandbox(owner=db.id) as expired:
        for each in (db, deleted, expired):
            each.ok("create_schema_snapshot", snapshotName="s")
        deleted.ok("delete_database")
        shared_home.admin("UPDATE pgsandbox_databases SET expires_at = now() - interval '1 hour' "
                          "WHERE database_id = %s", [expired.id])
        assert mcp.ok("cleanup_expired", owner=db.id)["deleted"] == [expired.id]
        assert [folder(shared_home, each).exists() for each in (db, deleted, expired)] == [
            True, False, False]


def test_validate_makes_a_sandbox_and_keeps_it(client, tmp_path):
    envelope = client.call("validate_schema_change", repoPath=str(tmp_path),
                           command=psql("CREATE TABLE t ()"))
    result = envelope["result"]
    assert client.ok("delete_database", databaseId=result["databaseId"])["deleted"]
    assert envelope["ok"] and envelope["warnings"] == []
    assert result["createdSandbox"] and "schema_change_validation" in result["databaseName"]
    assert brief(result["schemaDiff"]) == ["added table public.t"]
    assert envelope["changedObjects"] == {**NO_CHANGES, "added": 1}
    assert envelope["detailHandles"] == [{"type": "schema-change-validation",
                                          "databaseId": result["databaseId"],
                                          "createdSandbox": True}]


def test_validate_warns_when_nothing_changed(db, tmp_path):
    envelope = db.call("validate_schema_change", repoPath=str(tmp_path), command=["true"])
    assert envelope["ok"] and envelope["result"]["createdSandbox"] is False
    assert envelope["changedObjects"] == NO_CHANGES and "did not change" in envelope["warnings"][0]


def test_validate_shows_half_a_migration(db, tmp_path):
    envelope = db.call("validate_schema_change", repoPath=str(tmp_path),
                       command=psql("CREATE TABLE t ()", "oops"))
    assert envelope["errors"][0]["code"] == "repo_command_failed"
    assert brief(envelope["result"]["schemaDiff"]) == ["added table public.t"]
    assert envelope["changedObjects"]["added"] == 1 and db.sql("TABLE t")["rows"] == []


@pytest.mark.sampled(2)
@pytest.mark.parametrize("arguments, code, ran", [
    ({"command": ["false"]}, "repo_command_failed", True),
    ({"command": ["sleep", "600"], "timeoutSeconds": 1}, "command_timeout", True),
    ({"command": ["./missing"]}, "schema_change_validation_error", False),
    ({}, "missing_schema_change_command", False)])
def test_a_failed_validation_leaves_no_sandbox(mcp, tmp_path, arguments, code, ran):
    envelope = mcp.call("validate_schema_change", repoPath=str(tmp_path), owner=tmp_path.name,
                        **arguments)
    assert envelope["errors"][0]["code"] == code and envelope["detailHandles"] == []
    assert ("result" in envelope) == ran
    if ran:
        assert envelope["result"]["sandboxDeleted"]
        assert envelope["result"]["schemaDiff"]["changes"] == []
    assert mcp.ok("list_databases", owner=tmp_path.name)["databases"] == []


def test_what_was_dropped_and_made_again_is_reported(db):
    diff = diff_of(db, BASE + "; CREATE TABLE u (x int)",
                   "ALTER TABLE t DROP a, ADD a text; DROP TABLE u; CREATE TABLE u (x int)")
    assert not diff["changed"]
    assert diff["recreated"] == [{"kind": "column", "key": "public.t.a"},
                                 {"kind": "table", "key": "public.u"}]


def test_a_digest_survives_sorted_keys_but_not_an_edit(db):
    db.sql(BASE + "; CREATE AGGREGATE total (int) (SFUNC = int4pl, STYPE = int)")
    base = json.dumps(db.ok("schema_digest"), sort_keys=True, indent=1)
    assert db.ok("schema_diff", baseDigest=base)["changes"] == []
    edited = base.replace('"type": "text"', '"type": "name"')
    assert db.error("schema_diff", baseDigest=edited)["code"] == "invalid_base_digest"


def test_a_literal_that_looks_like_an_array_cast_is_left_alone(db):
    default = "ALTER TABLE t ALTER a SET DEFAULT 'ARRAY[a::character varying{}'"
    diff = diff_of(db, f"{BASE}; {default.format(']::text[]')}", default.format("::text]"))
    assert brief(diff) == ["changed column public.t.a"]


def test_a_passed_migration_keeps_its_sandbox_if_the_comparison_fails(mcp, shared_home, tmp_path):
    envelope = mcp.call("validate_schema_change", repoPath=str(tmp_path),
                        command=psql("ALTER ROLE CURRENT_USER PASSWORD 'other'"))
    assert "is kept" in envelope["errors"][0]["message"]
    assert mcp.ok("delete_database", databaseId=envelope["result"]["databaseId"])["deleted"]
