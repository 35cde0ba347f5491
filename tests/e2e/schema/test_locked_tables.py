"""A lock on one table holds up only what needs that table, and not for long."""
import concurrent.futures

import pytest

from cases.lock import SCHEMA, check_locked_table, holding
from support.harness import MAJOR, query, wait_until

WAITING = ("SELECT pid FROM pg_stat_activity WHERE datname = current_database() "
           "AND wait_event = 'relation' AND now() - query_start > %s::interval")


@pytest.mark.slow
def test_a_locked_table_holds_up_nothing_else(db):
    check_locked_table(db, MAJOR)


def test_a_locked_index_counts_for_its_table(db):
    query(db.url(), SCHEMA)
    with holding(db, "REINDEX INDEX busy_t"):
        assert [each["name"] for each in db.ok("list_tables")["tables"]
                if each["kind"] == "table" and each["sizeBytes"] is None] == ["busy"]


def test_a_request_for_a_lock_counts_while_it_waits(db):
    url = db.url()
    query(url, SCHEMA)
    with concurrent.futures.ThreadPoolExecutor(1) as pool, holding(db, "TABLE busy") as reader:
        pool.submit(query, url, "ALTER TABLE busy ADD z int")
        ((waiter,),) = wait_until(lambda: query(url, WAITING, ["0"]), "the ALTER waits")
        (warning,) = db.call("list_tables")["warnings"]
    assert f"public.busy (pid {waiter}, waiting for {reader})" in warning


@pytest.mark.slow
def test_what_needs_the_table_names_its_holder_or_waits_as_told(mcp, db):
    url = db.url()
    query(url, SCHEMA)
    digest = db.ok("schema_digest")
    with holding(db, "LOCK busy") as pid:
        patient = mcp.begin("schema_digest", databaseId=db.id, timeoutSeconds=60)
        calls = [(mcp.begin(tool, databaseId=db.id, **inputs), code) for tool, inputs, code in (
            ("describe_table", {"table": "busy"}, "lock_timeout"),
            ("schema_digest", {}, "lock_timeout"),
            ("schema_diff", {"baseDigest": digest}, "lock_timeout"),
            ("create_schema_snapshot", {"snapshotName": "s"}, "schema_snapshot_timeout"))]
        for call, code in calls:
            (error,) = mcp.finish(call)["errors"]
            assert error["code"] == code and f"public.busy (pid {pid})" in error["message"]
        wait_until(lambda: query(url, WAITING, ["3.2 s"]), "one has outwaited the others")
    assert mcp.finish(patient)["result"]["checksum"] == digest["checksum"]
