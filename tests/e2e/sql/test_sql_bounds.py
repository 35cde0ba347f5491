"""run_sql: rows, bytes, memory and time."""
import contextlib
import json
import re
from pathlib import Path

import pytest

from support.harness import SANITIZED, descendants, query, wait_until

pytestmark = pytest.mark.halved

MIB = 1 << 20
needs_memory_limit = pytest.mark.skipif(SANITIZED, reason="ASan runs without the memory limit")


def counts(result):
    return result["returnedRowCount"], result["truncated"], result["totalRowCountKnown"]


def call_watching_memory(mcp, db, **arguments):
    """The envelope, having checked the peak of each process for as long as it could be seen."""
    peaks = {}

    def answered():
        done = not mcp.lines.empty()
        with contextlib.suppress(OSError):
            for pid in [mcp.process.pid, *descendants(mcp.process.pid)]:
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    peaks[pid] = int(peak[1]) * 1024
        return done

    call = mcp.begin("run_sql", databaseId=db.id, **arguments)
    wait_until(answered, "the call is answered")
    assert len(peaks) >= 4 and max(peaks.values()) < 256e6, peaks
    return mcp.finish(call)


@pytest.mark.parametrize("readonly", [False, True])
def test_row_limit(db, readonly):
    for rows, limit, expected in [
        (100, {}, (100, False, True)), (101, {}, (100, True, False)),
        (1, {"rowLimit": 0}, (0, True, False)), (0, {"rowLimit": 0}, (0, False, True)),
        (1001, {"rowLimit": 5000}, (1000, True, False)),
    ]:
        result = db.sql(f"select generate_series(1, {rows}) g", readonly=readonly, **limit)
        assert counts(result) == expected
        assert [row["g"] for row in result["rows"]] == list(range(1, expected[0] + 1))
    assert db.sql_error("select 1", rowLimit=-1)["code"] == "invalid_row_limit"


def test_a_statement_that_writes_runs_to_its_end(db):
    db.sql("""create table t(id int); create function w(n int) returns int language plpgsql as
              $$begin if n > 200 then insert into t values (n); end if; return n; end$$""")
    assert counts(db.sql("select w(generate_series(1, 500))")) == (100, True, False)
    result = db.sql("insert into t select generate_series(1, 700) returning id", rowLimit=2)
    assert (result["affectedRowCount"], result["returnedRowCount"]) == (700, 2)
    assert db.value("select count(*) from t") == "1000"


def test_cells_are_cut(db):
    result = db.sql("select repeat('x', 16384) a, repeat('x', 16385) b")
    assert result["rows"] == [{"a": "x" * 16384, "b": "x" * 16384}]
    assert counts(result) == (1, True, True)
    assert result["resultSets"][0]["truncatedCells"] == [{"row": 0, "column": "b", "bytes": 16385}]
    assert db.sql("select 'ééé' a, 123456789 b, '[1,2,3]'::json c, date '2024-01-02' d",
                  maxCellBytes=5)["rows"] == [
        {"a": "éé", "b": 123456789, "c": "[1,2,", "d": "2024-01-02"}]


def test_a_cut_bytea_is_still_hex(db):
    for style in ("hex", "escape"):
        sql = f"set bytea_output = {style}; select 'a' || decode(repeat('ff', 99), 'hex')"
        assert db.value(sql, maxCellBytes=6) == "\\x61ff"
        assert db.value(sql, maxCellBytes=70).rstrip("f") == "\\x61"


def test_max_bytes_covers_the_call(db):
    sql = "select repeat('x', 10000) s from generate_series(1, 1000)"
    for limit, rows in [({}, 104), ({"maxBytes": 99 * MIB}, 419), ({"maxBytes": 10}, 0)]:
        first, second = db.sql(f"{sql}; {sql}", rowLimit=1000, **limit)["resultSets"]
        assert (counts(first), counts(second)) == ((rows, True, False), (0, True, False))


def test_a_reply_fits_a_clients_line(mcp, db):
    mcp.begin("run_sql", databaseId=db.id, rowLimit=1000, maxBytes=4 * MIB,
              sql="""select repeat('"', 8000) from generate_series(1, 1000)""")
    line = mcp.next_line()
    assert MIB < len(line) < 10 * MIB
    assert json.loads(json.loads(line)["result"]["content"][0]["text"])["result"]["truncated"]


def test_notices_are_bounded(db):
    (only,) = db.sql("do $$begin for i in 1..150 loop raise notice '%', repeat('x', 9000); "
                     "end loop; end$$")["resultSets"]
    assert (len(only["notices"]), only["omittedNoticeCount"]) == (100, 50)
    assert only["notices"][0]["truncated"]


@pytest.mark.slow
def test_the_largest_script(db):
    count = 30000
    script = "create table t(id int); begin;" + "".join(
        f"insert into t values ({i});".ljust(270) for i in range(count))
    script = (script + "commit; select count(*), sum(id) from t").ljust(8 * MIB)
    assert "sql" in db.sql_error(script + " ")["message"]
    result = db.sql(script)
    assert result["rows"] == [{"count": str(count), "sum": str(sum(range(count)))}]
    assert len(result["resultSets"]) + result["omittedResultSetCount"] == count + 4


@pytest.mark.slow
@needs_memory_limit
@pytest.mark.parametrize("sql", [
    "select repeat(repeat('x', 1000000), 500)",
    "copy (select repeat(repeat('x', 1000000), 110)) to stdout",  # it fits once, but not twice
], ids=["select", "copy"])
def test_a_huge_cell_is_a_clear_error(mcp, db, sql):
    envelope = call_watching_memory(mcp, db, sql=sql)
    assert envelope["errors"][0]["code"] == "result_too_large"
    assert db.value("select 1") == 1


@pytest.mark.slow
@needs_memory_limit
@pytest.mark.parametrize("sql, limits", [
    ("select repeat(repeat('x', 1000000), 20) from generate_series(1, 15)", {}),
    ("copy (select repeat(repeat('x', 1000000), 60)) to stdout (format binary)", {}),
    ("select " + ",".join(["s"] * 1600) + " from repeat('x', 64) s, generate_series(1, 1000)",
     {"maxCellBytes": 1, "maxBytes": 4 * MIB, "rowLimit": 1000}),
], ids=["long", "binary", "wide"])
def test_large_results_are_cut_in_bounded_memory(mcp, db, sql, limits):
    envelope = call_watching_memory(mcp, db, sql=sql, **limits)
    assert envelope["ok"], envelope
    assert envelope["result"]["truncated"] and envelope["result"]["rows"]


@pytest.mark.sampled(1)
@pytest.mark.parametrize("sql", [
    "set statement_timeout = 0; select pg_sleep(600)",
    "select 1; do $$begin loop begin perform pg_sleep(600); "
    "exception when query_canceled then null; end; end loop; end$$",
], ids=["switched-off", "caught"])
def test_timeout_cannot_be_avoided(db, sql):
    error = db.sql_error(f"create table t(); {sql}; drop table t", timeoutSeconds=1)
    assert (error["code"], error["sqlstate"], error["statementIndex"],
            error["committedRanges"]) == ("statement_timeout", "57014", 3, [[1, 2]])
    url = db.url()
    wait_until(lambda: not query(url, "select from pg_stat_activity where usename = user "
                                      "and pid <> pg_backend_pid()"), "the backend has gone")
    assert db.value("select count(*) from t") == "0"
