"""The catalog queries, on the oldest and the newest Postgres and on the installed one."""
from pathlib import Path

from harness import query
from schema_cases import EVERY_KIND, check_coverage


def test_what_changes_the_dump_changes_the_checksum(any_major_home):
    home = any_major_home
    with home.mcp() as mcp, mcp.sandbox() as box:
        check_coverage(box, home.major, home.major, Path(home.env["PGSANDBOX_POSTGRES_BIN_DIR"]))


def test_every_schema_tool_answers(any_major_home):
    with any_major_home.mcp() as mcp, mcp.sandbox() as box, mcp.sandbox() as twin:
        for each in (box, twin):
            query(each.url(), EVERY_KIND)
        assert box.ok("schema_digest")["checksum"] == twin.ok("schema_digest")["checksum"]
        assert "user_id" in str(box.ok("describe_schema", schema="app"))
        assert "orders" in str(box.ok("list_tables", schema="app")["tables"])
        assert "orders_user_id_fkey" in str(box.ok("describe_table", table="users"))
        plan = box.ok("explain_query", sql="INSERT INTO scratch VALUES (1)", analyze=True)
        assert plan["summary"]["relations"] == ["scratch"]
        assert box.value("SELECT count(*)::int FROM scratch") == 0

        box.ok("create_schema_snapshot", snapshotName="start")
        assert [each["snapshotName"] for each in box.ok("list_schema_snapshots")] == ["start"]
        psql = Path(any_major_home.env["PGSANDBOX_POSTGRES_BIN_DIR"]) / "psql"
        validated = box.ok("validate_schema_change", repoPath=str(any_major_home.path),
                           command=[str(psql), "-Xc", "ALTER TABLE scratch ALTER a TYPE bigint"])
        for diff in (validated["schemaDiff"], box.ok("diff_schema_snapshot", snapshotName="start")):
            assert [change["key"] for change in diff["changes"]] == ["public.scratch.a"]
        assert box.ok("delete_schema_snapshot", snapshotName="start")["deleted"]
