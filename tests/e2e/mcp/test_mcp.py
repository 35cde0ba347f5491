"""MCP over stdio: the protocol, inputs as clients send them, and how calls and processes end."""
import contextlib
import json
import os
import re
import signal
from pathlib import Path

import psycopg2
import pytest

from support.harness import MAJOR, SANITIZED, TIMEOUT, descendants, is_alive, wait_until

META = "io.modelcontextprotocol/"
MODERN = {META + "protocolVersion": "2026-07-28", META + "clientCapabilities": {}}
MIB = 1 << 20
SLEEP = "SELECT pg_sleep(600)"
STUBBORN = """DO $$ BEGIN LOOP
    BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN NULL; END;
END LOOP; END $$"""


@pytest.fixture(scope="module")
def box(shared_home):
    """One sandbox, for the tests that leave nothing in it."""
    with shared_home.sandbox() as made:
        yield made


def request(request_id, method, **params):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def sql_request(request_id, box, sql, **arguments):
    return request(request_id, "tools/call", name="run_sql",
                   arguments={"databaseId": box.id, "sql": sql, **arguments})


def backends(box, wait_event="%"):
    return [pid for pid, in box.tools.admin(
        "SELECT pid FROM pg_stat_activity WHERE usename = %s AND coalesce(wait_event, '') LIKE %s",
        [box.role, wait_event])]


def begin_sleep(mcp, box, sql=SLEEP):
    """Returns the request's id and the backend's pid, once that sleeps."""
    before = set(backends(box))
    call = mcp.begin("run_sql", databaseId=box.id, sql=sql, timeoutSeconds=600)
    (pid,) = wait_until(lambda: set(backends(box, "PgSleep")) - before, "the query runs")
    return call, pid


@contextlib.contextmanager
def advisory_lock(box):
    with contextlib.closing(psycopg2.connect(box.url())) as conn:
        conn.cursor().execute("SELECT pg_advisory_lock(1)")
        yield


def remaining_messages(mcp):
    mcp.process.stdin.close()
    return [json.loads(line) for line in iter(mcp.next_line, None)]


@pytest.mark.parametrize("asked, agreed", [
    *((version, version) for version in ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")),
    ("2026-07-28", "2025-11-25"), ("1999-01-01", "2025-11-25"), (None, "2025-11-25")])
def test_initialize_agrees_a_version(home, asked, agreed):
    with home.mcp(version=None) as mcp:
        result = mcp.request("initialize", {"protocolVersion": asked})["result"]
        assert mcp.request("ping")["result"] == {}
    assert result["protocolVersion"] == agreed
    assert result["serverInfo"]["name"] == "pgsandbox"
    assert result["capabilities"]["tools"] == {}
    assert 0 < len(result["instructions"].encode()) < 2048


def test_modern_requests_need_no_handshake(shared_home):
    with shared_home.mcp(version=None) as mcp:
        called = mcp.request("tools/call", {"name": "list_profiles", "_meta": MODERN})["result"]
        found = mcp.request("server/discover", {"_meta": MODERN})["result"]
        listed = mcp.request("tools/list", {"_meta": MODERN})["result"]
        assert mcp.request("tools/list")["result"] == {"tools": listed["tools"]}
    assert called["isError"] is False
    assert found["supportedVersions"] == ["2026-07-28"]
    for result in called, found, listed:
        assert result["resultType"] == "complete"
        assert result["_meta"][META + "serverInfo"]["name"] == "pgsandbox"
    for result in found, listed:
        assert result["ttlMs"] >= 0 and result["cacheScope"] == "private"


def test_modern_requests_are_checked(mcp):
    error = mcp.request("tools/list", {"_meta": {**MODERN, META + "protocolVersion": "2099"}})
    assert error["error"]["code"] == -32022
    assert error["error"]["data"] == {"supported": ["2026-07-28"], "requested": "2099"}
    for method, meta, code in [("tools/list", {META + "protocolVersion": "2026-07-28"}, -32602),
                               ("server/discover", {}, -32602), ("ping", MODERN, -32601),
                               ("initialize", MODERN, -32601)]:
        assert mcp.request(method, {"_meta": meta})["error"]["code"] == code, method


@pytest.mark.parametrize("args", [(), ("mcp",), ("stdio",)])
def test_start_up_has_no_side_effects(home, args):
    with home.mcp(args=args) as mcp:
        assert mcp.request("tools/list")["result"]["tools"]
        assert mcp.request("server/discover", {"_meta": MODERN})["result"]["instructions"]
        assert list(descendants(mcp.process.pid).values()) == ["pgsb-front"]
    assert mcp.process.returncode == 0
    assert list(home.path.iterdir()) == []


def check_schema(node):
    assert set(node) <= {"type", "properties", "required", "items", "description", "enum"}
    assert node["type"] in ("object", "array", "string", "integer", "number", "boolean")
    assert ("items" in node) == (node["type"] == "array")
    assert all(isinstance(choice, str) for choice in node.get("enum", []))
    assert set(node.get("required", [])) <= set(node.get("properties", {}))
    if "items" in node:
        check_schema(node["items"])
    for child in node.get("properties", {}).values():
        assert child.get("description") != ""
        check_schema(child)


def test_tools_are_declared_as_every_client_accepts(mcp):
    tools = mcp.request("tools/list")["result"]["tools"]
    assert 8 <= len({tool["name"] for tool in tools}) == len(tools) <= 40
    for tool in tools:
        assert re.fullmatch("[a-z0-9_]{1,40}", tool["name"])
        assert 0 < len(tool["description"].encode()) < 2048
        assert "outputSchema" not in tool
        assert tool["inputSchema"]["type"] == "object"
        assert len(json.dumps(tool["inputSchema"])) < 4000
        check_schema(tool["inputSchema"])
        assert {hint: type(value) for hint, value in tool["annotations"].items()} == dict.fromkeys(
            ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"], bool)


def test_annotations_say_what_reads_and_what_destroys(mcp):
    hints = {tool["name"]: (tool["annotations"]["readOnlyHint"],
                            tool["annotations"]["destructiveHint"])
             for tool in mcp.request("tools/list")["result"]["tools"]}
    assert hints["list_databases"] == hints["list_profiles"] == (True, False)
    assert hints["create_database"] == hints["extend_ttl"] == (False, False)
    assert hints["delete_database"] == hints["cleanup_expired"] == hints["run_sql"] == (False, True)
    assert hints["get_connection_string"][0] is False  # it can reset the password


def test_ids_are_echoed_exactly(mcp):
    for request_id in [0, -1, 2 ** 63, 10 ** 30, "", "7", 'é"\n😀', "a\0b"]:
        mcp.send(request(request_id, "ping"))
        assert mcp.next_message() == {"jsonrpc": "2.0", "id": request_id, "result": {}}


def test_an_id_may_be_long(mcp):
    for request_id in "x" * 100_000, 10 ** 1024:
        mcp.send(request(request_id, "ping"))
        assert mcp.next_message() == {"jsonrpc": "2.0", "id": request_id, "result": {}}


def test_bad_lines_get_their_error_and_the_server_carries_on(mcp):
    ping = b'{"jsonrpc":"2.0","id":"x","method":"ping","params":%s}'
    for line, code, request_id in [
            (b"hello", -32700, None), (b'{"jsonrpc":"2.0","id":', -32700, None),
            (b"\0", -32700, None), (ping % b"{}" + b"\0x", -32700, None),
            (ping % b'{"a":"\xff"}', -32700, "x"), (ping % b'{"a":NaN}', -32700, "x"),
            (b"null", -32600, None), (b"7", -32600, None), (b"[]", -32600, None),
            (b"{}", -32600, None), (b'{"id":"x","method":"ping"}', -32600, "x"),
            *((b'{"jsonrpc":"2.0","id":%s,"method":"ping"}' % bad, -32600, None)
              for bad in (b"null", b"1.5", b"true", b"{}")),
            (ping % b'{"a":1,"a":2}', -32600, "x"),
            (ping % (b"[" * 100000 + b"]" * 100000), -32600, "x"),
            (ping % (b"[" + b"0," * 100000 + b"0]"), -32600, "x"),
            (ping % b"[]", -32602, "x"),
            *((json.dumps(message).encode(), code, "x") for message, code in [
                (request("x", "nothing"), -32601), (request("x", "ping\0x"), -32600),
                (request("x", "tools/list", cursor="2"), -32602),
                (request("x", "tools/call"), -32602),
                (request("x", "tools/call", name="nothing"), -32602),
                (request("x", "tools/call", name="list_profiles\0x"), -32602)])]:
        mcp.send_bytes(line + b"\n")
        reply = mcp.next_message()
        assert reply.pop("error")["code"] == code, line[:100]
        assert reply == {"jsonrpc": "2.0", **({"id": request_id} if request_id else {})}, line[:100]
    assert mcp.ok("list_profiles")["profiles"]


def test_an_oversized_line_is_refused_under_its_id(mcp):
    mcp.send_bytes(b'{"method":"tools/call","params":{"id":5,"sql":"' + b'x\\"}' * (8 * MIB)
                   + b'"},"jsonrpc":"2.0","id":"last"}\n')
    reply = mcp.next_message()
    assert (reply["id"], reply["error"]["code"]) == ("last", -32600)
    assert "28 MiB" in reply["error"]["message"]
    assert mcp.request("ping")["result"] == {}


def test_only_requests_are_answered_however_lines_end(mcp):
    for message in [{"method": "notifications/unknown"}, {"method": "notifications/cancelled"},
                    {"method": "tools/call", "params": {"name": "list_profiles"}},
                    {"id": 9, "result": {}}]:
        mcp.send({"jsonrpc": "2.0", **message})
    mcp.cancel("unknown")
    mcp.send_bytes(b"\n \r\n\xef\xbb\xbf%s\r\n%s" % tuple(
        json.dumps(request(name, "ping")).encode() for name in "ab"))
    assert [message["id"] for message in remaining_messages(mcp)] == ["a", "b"]


def test_batches_in_the_version_that_has_them(shared_home, box):
    note = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    with shared_home.mcp(version="2025-03-26") as mcp:
        mcp.send([note])
        mcp.send([sql_request("a", box, "SELECT 1"), note, request("b", "ping"), 7])
        replies = {reply.get("id"): reply for reply in mcp.next_message()}
        assert set(replies) == {"a", "b", None}
        assert replies["a"]["result"]["isError"] is False
        assert replies[None]["error"]["code"] == -32600
        mcp.send([sql_request("a", box, SLEEP), request("b", "ping")])
        mcp.cancel("a")
        assert [reply["id"] for reply in mcp.next_message()] == ["b"]
        mcp.send([request(n, "ping") for n in range(33)])
        assert mcp.next_message()["error"]["code"] == -32600


def test_other_versions_refuse_batches(mcp):
    mcp.send([request("a", "ping")])
    assert mcp.next_message()["error"]["code"] == -32600


def test_the_replies_to_a_batch_are_bounded(shared_home, box):
    with shared_home.mcp(version="2025-03-26") as mcp:
        mcp.send([sql_request(n, box, "SELECT repeat('x', 3500000)", resultFormat="compact",
                              maxBytes=4 * MIB, maxCellBytes=4 * MIB) for n in range(6)])
        replies = mcp.next_message()
    assert sorted(reply["id"] for reply in replies) == list(range(6))
    assert [reply["error"]["code"] for reply in replies if "error" in reply] == [-32603] * 2


def test_inputs_are_taken_as_clients_send_them(mcp, box):
    def rows(**arguments):
        return mcp.ok("run_sql", databaseId=box.id, **arguments)["rows"]

    for limit in "2", 2.0, "2.0":
        assert len(rows(sql="SELECT generate_series(1, 5)", rowLimit=limit)) == 2
    for given, shown in ("true", "on"), ("false", "off"), (None, "off"):
        assert rows(sql="SELECT current_setting('transaction_read_only') AS v",
                    readonly=given) == [{"v": shown}]
    assert rows(sql="SELECT $1::int AS v", params="[7]") == [{"v": 7}]
    assert rows(sql="SELECT 1 AS v", wait_for_previous=True) == [{"v": 1}]
    assert mcp.error("list_databases", postgresVersion=99) == mcp.error(
        "list_databases", postgresVersion="99")
    for absent in None, "", "null":
        keys = ["databaseName", "profile", "params", "rowLimit", "resultFormat"]
        assert rows(sql="SELECT 1 AS v", **dict.fromkeys(keys, absent)) == [{"v": 1}]
    for arguments in None, "", '{"includeDiscoveredLocal": false}':
        call = mcp.begin_request("tools/call", {"name": "list_profiles", "arguments": arguments})
        assert mcp.finish(call)["ok"]
    lowered = mcp.call("run_sql", databaseId=box.id, sql="SELECT 1", timeoutSeconds=601)
    assert lowered["ok"] and "timeoutSeconds was lowered" in lowered["warnings"][0]


def test_bad_inputs_are_tool_errors_that_name_the_cause(mcp, box):
    for arguments, cause in [
            ({"sql": None}, "sql is required"), ({"sql": ["x"]}, "sql must be a string"),
            ({"sql": "SELECT 1\0"}, "NUL"), ({"params": '["\\u0000"]'}, "NUL"),
            ({"sql": " " * (8 * MIB + 1)}, "the limit is 8388608"),
            ({"row_limit": 1}, 'nearest known is "rowLimit"'), ({"rowLimit": 1.5}, "whole number"),
            ({"rowLimit": 10 ** 30}, "whole number"), ({"timeoutSeconds": 0}, "at least 1"),
            ({"readonly": "maybe"}, "true or false"), ({"params": {}}, "an array"),
            ({"params": json.loads("[" * 40 + "]" * 40)}, "nests more than 32"),
            ({"resultFormat": "csv"}, "objects, compact")]:
        error = mcp.error("run_sql", **{"databaseId": box.id, "sql": "SELECT 1", **arguments})
        assert (error["code"], error["category"]) == ("invalid_arguments", "validation")
        assert cause in error["message"] and error["hint"]
    call = mcp.begin_request("tools/call", {"name": "list_profiles", "arguments": [1]})
    assert mcp.finish(call)["errors"][0]["code"] == "invalid_arguments"


def test_calls_run_side_by_side(mcp, box):
    with advisory_lock(box):
        sql = "SELECT $1::int AS n FROM pg_advisory_lock_shared(1)"
        calls = [mcp.begin("run_sql", databaseId=box.id, sql=sql, params=[n]) for n in range(8)]
        wait_until(lambda: len(backends(box, "advisory")) == 8, "all calls wait at once")
        assert mcp.ok("run_sql", databaseId=box.id, sql="SELECT 1 AS v")["rows"] == [{"v": 1}]
        assert mcp.unclaimed == {}
    assert [mcp.finish(call)["result"]["rows"] for call in calls] == [[{"n": n}] for n in range(8)]


@pytest.mark.slow
def test_more_calls_than_threads_are_all_answered(mcp):
    calls = [mcp.begin("list_profiles") for _ in range(100)]
    assert all(mcp.finish(call)["ok"] for call in calls)


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="the sanitizers' own memory would be measured")
@pytest.mark.parametrize("form", [list, json.dumps], ids=["array", "array in a string"])
def test_calls_that_wait_hold_bounded_memory(mcp, box, form):
    calls = [mcp.begin("run_sql", databaseId=box.id, sql="SELECT 1", params=form([{}] * 60000))
             for _ in range(12)]
    codes = [mcp.finish(call)["errors"][0]["code"] for call in calls]
    assert codes[0] == "sql_error" and set(codes) <= {"sql_error", "server_busy"}
    (front,) = mcp.workers("pgsb-front")
    peak_kib = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{front}/status").read_text())[1]
    assert int(peak_kib) < 200 * 1024


@pytest.mark.parametrize("sql", [SLEEP, STUBBORN], ids=["plain", "catches the cancel"])
def test_cancellation_stops_that_backend_alone_and_gets_no_reply(mcp, box, sql):
    other, other_pid = begin_sleep(mcp, box)
    call, pid = begin_sleep(mcp, box, sql)
    mcp.cancel(str(other))  # a string is another id than the number
    mcp.cancel(call)
    wait_until(lambda: pid not in backends(box), "the backend has ended")
    assert other_pid in backends(box, "PgSleep")
    mcp.cancel(other)
    assert remaining_messages(mcp) == []
    wait_until(lambda: not backends(box), "no backend is left")


@pytest.mark.slow
def test_a_full_server_turns_large_calls_away_and_still_reads(mcp, box):
    script = SLEEP + " -- " + "x" * (8 * MIB - 100)
    *running, last = [mcp.begin("run_sql", databaseId=box.id, sql=script, timeoutSeconds=600)
                      for _ in range(7)]
    assert mcp.finish(last)["errors"][0]["code"] == "server_busy"
    assert mcp.ok("run_sql", databaseId=box.id, sql="SELECT 1 AS v")["rows"] == [{"v": 1}]
    for call in running:
        mcp.cancel(call)
    assert remaining_messages(mcp) == []
    wait_until(lambda: not backends(box), "no backend is left")


@pytest.mark.parametrize("victim", ["the group", "pgsb-front", "pgsb-sql"])
def test_sql_cannot_keep_its_backend_past_a_kill(mcp, box, victim):
    unwatched = "SET client_connection_check_interval = 0; " * (MAJOR >= 14) + STUBBORN
    _, pid = begin_sleep(mcp, box, unwatched)
    os.kill(-mcp.process.pid if victim == "the group" else mcp.workers(victim)[0], signal.SIGKILL)
    wait_until(lambda: pid not in backends(box), "the backend has ended")


def test_cancellation_at_once_leaves_no_backend(mcp, box):
    for _ in range(10):
        mcp.cancel(mcp.begin("run_sql", databaseId=box.id, sql=SLEEP, timeoutSeconds=600))
    assert remaining_messages(mcp) == []
    wait_until(lambda: not backends(box), "no backend is left")


def test_end_of_input_answers_what_is_in_flight(mcp, box):
    with advisory_lock(box):
        call = mcp.begin("run_sql", databaseId=box.id, sql="SELECT 1 AS v FROM pg_advisory_lock(1)")
        mcp.process.stdin.close()
        wait_until(lambda: backends(box, "advisory"), "the query waits")
    assert mcp.finish(call)["result"]["rows"] == [{"v": 1}]
    assert mcp.next_line() is None
    assert mcp.process.wait(TIMEOUT) == 0


DEATHS = {
    "pipes closed": lambda process: (process.stdin.close(), process.stdout.close()),
    "SIGTERM": lambda process: process.terminate(),
    "SIGINT to the group": lambda process: os.killpg(process.pid, signal.SIGINT),
    "SIGKILL": lambda process: process.kill(),
    "SIGKILL to the group": lambda process: os.killpg(process.pid, signal.SIGKILL),
}


@pytest.mark.sampled(2)
@pytest.mark.parametrize("death", DEATHS)
def test_a_client_that_dies_leaves_no_process_or_backend(shared_home, box, death):
    if "SIGKILL" in death and MAJOR < 14:
        pytest.skip("before Postgres 14, a busy backend does not notice that its client is gone")
    with shared_home.start("mcp") as process:
        try:
            message = sql_request(1, box, STUBBORN, timeoutSeconds=600)
            process.stdin.write(json.dumps(message).encode() + b"\n")
            process.stdin.flush()
            wait_until(lambda: backends(box, "PgSleep"), "the query runs")
            ours = descendants(process.pid)
            assert set(ours.values()) >= {"pgsb-front", "pgsb-admin", "pgsb-sql"}
            DEATHS[death](process)
            wait_until(lambda: not any(map(is_alive, [process.pid, *ours])), "no process is left")
        finally:
            process.kill()
    wait_until(lambda: not backends(box), "no backend is left")


def test_a_killed_sql_worker_fails_one_call(mcp, box):
    call, pid = begin_sleep(mcp, box)
    (worker,) = mcp.workers("pgsb-sql")
    other, _ = begin_sleep(mcp, box)
    os.kill(worker, signal.SIGKILL)
    assert mcp.finish(call)["errors"][0]["code"] == "worker_failed"
    assert mcp.ok("run_sql", databaseId=box.id, sql="SELECT 1 AS v")["rows"] == [{"v": 1}]
    assert other not in mcp.unclaimed
    mcp.cancel(other)
    if MAJOR >= 14:
        wait_until(lambda: pid not in backends(box), "the worker's backend has ended")


def test_a_killed_admin_worker_fails_one_call_and_is_replaced(shared_home, mcp, box):
    shared_home.ok("cleanup_expired")  # so that no refill starts beside the pool's worker
    assert mcp.ok("list_databases")["databases"]
    (idle,) = mcp.workers("pgsb-admin")
    os.kill(idle, signal.SIGKILL)
    # Under ThreadSanitizer a second thread keeps its channel open until it has been reaped.
    wait_until(lambda: not os.path.exists(f"/proc/{idle}"), "the idle worker is dead")
    assert mcp.ok("list_databases")["databases"]
    (busy,) = mcp.workers("pgsb-admin")
    os.kill(busy, signal.SIGSTOP)
    # The pool has one worker, so one call gets stuck in it while the other is answered.
    calls = {mcp.begin("list_databases"), mcp.begin("list_databases")}
    (stuck,) = calls - {mcp.next_message()["id"]}
    os.kill(busy, signal.SIGKILL)
    assert mcp.finish(stuck)["errors"][0]["code"] == "worker_failed"
    assert mcp.ok("list_databases")["databases"]
