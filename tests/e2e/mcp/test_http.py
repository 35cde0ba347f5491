"""MCP over Streamable HTTP, in both eras."""
import base64
import contextlib
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.harness import Sandbox, wait_until
from support.web import (META, MODERN, Response, envelope_of, modern, next_event, rpc, sleepers,
                         sleeping, tool_call)


@pytest.fixture(scope="module")
def web(shared_home):
    with shared_home.serve() as made:
        yield made


@pytest.fixture
def box(web):
    with web.sandbox() as made:
        yield made


def cancellation(request_id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled",
            "params": {"requestId": request_id}}


def test_a_sandbox_from_start_to_end(web, shared_home):
    with web.sandbox(nameHint="über") as box:
        box.sql("CREATE TABLE t AS SELECT 'é🎸' AS s, 9007199254740993::numeric AS n")
        assert box.sql("SELECT * FROM t")["rows"] == shared_home.ok(
            "run_sql", databaseId=box.id, sql="SELECT * FROM t")["rows"]
        assert box.sql_error("SELECT * FROM nothing")["sqlstate"] == "42P01"
    assert box.sql_error("SELECT 1")["code"] == "database_not_found"


def test_large_requests_and_replies(box):
    text = "x" * 3_000_000
    assert box.value(f"SELECT length('{text}')") == len(text)
    rows = box.sql("SELECT repeat('ab', 2000) AS v FROM generate_series(1, 1000)",
                   rowLimit=1000, maxBytes=4 << 20)["rows"]
    assert rows == [{"v": "ab" * 2000}] * 1000


def test_each_of_many_clients_gets_its_own_answer(box):
    with ThreadPoolExecutor(24) as pool:
        assert list(pool.map(lambda n: box.value("SELECT $1::int", params=[n]), range(96))) == [
            *range(96)]


def test_a_connection_serves_many_requests(web):
    with contextlib.closing(web.begin("POST", "/mcp", rpc("ping"))) as connection:
        first = connection.sock
        for n in range(3):
            assert "result" in Response(connection.getresponse()).json()
            connection.request("POST", "/mcp", json.dumps(tool_call("list_profiles", n)), {
                "Authorization": f"bearer  {web.token}", "Content-Type": "application/json"})
        assert Response(connection.getresponse()).json()["id"] == 2
        assert connection.sock is first


def test_sessions(web):
    session, other = web.session(), web.session()
    assert session["Mcp-Session-Id"] != other["Mcp-Session-Id"]
    notice = web.post({"jsonrpc": "2.0", "method": "notifications/initialized"}, session)
    assert (notice.status, notice.text) == (202, "")
    assert web.post(rpc("ping"), session).json() == {"jsonrpc": "2.0", "id": 1, "result": {}}
    assert web.send("DELETE", "/mcp").status == 400
    assert web.send("DELETE", "/mcp", None, session).status == 204
    assert web.send("DELETE", "/mcp", None, session).status == 404
    assert web.post(rpc("ping"), session).status == 404
    assert web.post(rpc("ping"), {"Mcp-Session-Id": ""}).status == 404
    assert web.post(rpc("ping"), other).status == 200


def test_batches_only_in_their_version(web):
    batch = [rpc("ping", request_id=1), tool_call("list_profiles", 2)]
    for headers in ({}, web.session("2025-03-26")):
        assert {reply["id"] for reply in web.post(batch, headers).json()} == {1, 2}
    for headers in (web.session(), {"MCP-Protocol-Version": MODERN}):
        response = web.post(batch, headers)
        assert (response.status, response.json()["error"]["code"]) == (400, -32600)


@pytest.mark.parametrize("body, headers, status, code", [
    (b"", {}, 400, -32700),
    (b'{"id": 5, "x": }', {}, 400, -32700),
    (b"\xff", {}, 400, -32700),
    (b"null", {}, 400, -32600),
    (b"[]", {}, 400, -32600),
    ({"id": 1, "method": "ping"}, {}, 400, -32600),
    (rpc("nothing"), {}, 200, -32601),
    (tool_call("nothing"), {}, 200, -32602),
    (rpc("ping"), {"MCP-Protocol-Version": "1999-01-01"}, 400, -32600),
    (rpc("ping"), {"Content-Type": "text/plain"}, 415, -32600),
    (rpc("ping"), {"Content-Type": None}, 415, -32600),
    (rpc("ping"), {"Accept": "text/html"}, 406, -32600),
    (rpc("tools/list"), {"MCP-Protocol-Version": MODERN}, 400, -32602),
    (*modern(rpc("ping")), 404, -32601),
    (*modern(tool_call("nothing")), 200, -32602),
    (modern(rpc("tools/list", {"_meta": {META + "protocolVersion": "2099-01-01"}}))[0],
     {"MCP-Protocol-Version": "2099-01-01", "Mcp-Method": "tools/list"}, 400, -32022),
])
def test_refusals(web, body, headers, status, code):
    response = web.post(body, headers)
    assert (response.status, response.json()["error"]["code"]) == (status, code)


@pytest.mark.parametrize("name", ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"])
@pytest.mark.parametrize("value", [None, "2025-11-25", "=?base64?!?="])
def test_modern_headers_must_match_the_body(web, name, value):
    message, headers = modern(tool_call("list_profiles"))
    response = web.post(message, {**headers, name: value})
    assert (response.status, response.json()["error"]["code"]) == (400, -32020)


def test_the_modern_era_has_no_sessions(web):
    response = web.post(*modern(rpc("server/discover")))
    assert response.json()["result"]["supportedVersions"] == [MODERN]
    assert "Mcp-Session-Id" not in response.headers
    message, headers = modern(tool_call("list_profiles"))
    headers["Mcp-Name"] = f"=?base64?{base64.b64encode(b'list_profiles').decode()}?="
    reply = web.post(message, headers).json()
    assert envelope_of(reply)["ok"] and reply["result"]["resultType"] == "complete"


def test_a_client_that_takes_only_events(web):
    with contextlib.closing(web.begin("POST", "/mcp", rpc("ping"),
                                      {"Accept": "text/event-stream"})) as connection:
        response = connection.getresponse()
        assert response.headers["Content-Type"] == "text/event-stream"
        assert [next_event(response), next_event(response)] == [
            {"jsonrpc": "2.0", "id": 1, "result": {}}, None]


@pytest.mark.slow
def test_progress_comes_as_events(home, server):
    message = rpc("tools/call", {"name": "clone_database", "arguments": {"source": "there"},
                                 "_meta": {"progressToken": "mine"}})
    with home.serve(PGSANDBOX_SOURCE_THERE_URL=server.new_admin(""),
                    PGSANDBOX_ADMIN_DATABASE_URL=server.new_admin()) as web:
        with contextlib.closing(web.begin("POST", "/mcp", message)) as connection:
            response = connection.getresponse()
            *notes, reply = iter(lambda: next_event(response), None)
        with Sandbox(web, envelope_of(reply)["result"]):
            assert {note["params"]["progressToken"] for note in notes} == {"mine"}
        for token, headers in ("mine", {"Accept": "application/json"}), ("x" * 1025, None):
            message["params"]["_meta"]["progressToken"] = token
            plain = web.post(message, headers)
            Sandbox(web, envelope_of(plain.json())["result"]).ok("delete_database")


def test_hanging_up_cancels_a_modern_call(shared_home, web, box):
    with sleeping(shared_home, web, box, era="modern"):
        pass
    wait_until(lambda: not sleepers(shared_home, box), "the query has stopped")


def test_hanging_up_does_not_cancel_a_call_after_a_handshake(shared_home, web, box):
    box.sql("CREATE TABLE t (n int)")
    wait = "DO $$ BEGIN WHILE NOT EXISTS (TABLE t) LOOP PERFORM pg_sleep(0.02); END LOOP; END $$"
    with sleeping(shared_home, web, box, web.session(), sql=wait + "; INSERT INTO t VALUES (2)"):
        pass
    box.sql("INSERT INTO t VALUES (1)")
    wait_until(lambda: box.value("SELECT sum(n)::int FROM t") == 3, "the call has finished")


@pytest.mark.parametrize("how", ["notification", "DELETE"])
def test_only_its_own_session_cancels_a_call(shared_home, web, box, how):
    session = web.session()
    with sleeping(shared_home, web, box, session) as connection:
        for headers, request_id in ((web.session(), 7), ({}, 7), (session, 70)):
            assert web.post(cancellation(request_id), headers).status == 202
        assert box.value("SELECT 1") == 1 and sleepers(shared_home, box)
        if how == "DELETE":
            web.send("DELETE", "/mcp", None, session)
        else:
            web.post(cancellation(7), session)
        assert Response(connection.getresponse()).status == 202
    assert not sleepers(shared_home, box)


def test_it_outlives_its_workers(web, box):
    for pid in web.workers("pgsb-admin") + web.workers("pgsb-sql"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: box.call("run_sql", sql="SELECT 1")["ok"], "a call succeeds")
