"""`pgsandbox serve` at its limits, and with clients that use more of HTTP than most."""
import contextlib
import http.client
import json
import select
import socket

import pytest

from support.harness import wait_until
from support.web import RUNNING_CALLS, Response, envelope_of, head, modern, rpc, sleepers, tool_call


@pytest.fixture
def web(shared_home):
    with shared_home.serve() as made:
        yield made


def whole(web, message, extra=""):
    """A request as it is sent."""
    body = json.dumps(message).encode()
    return head(web, len(body), extra) + body


def read_reply(stream):
    status = int(stream.readline().split()[1])
    length = int(http.client.parse_headers(stream).get("Content-Length", 0))
    return status, stream.read(length)


def test_an_id_is_short(web):
    for request_id in "x" * 1024, 10 ** 1023:
        assert web.post(rpc("ping", request_id=request_id)).json()["id"] == request_id
    for request_id in "x" * 1025, 10 ** 1024:
        reply = web.post(rpc("ping", request_id=request_id)).json()
        assert reply["error"]["code"] == -32600 and "id" not in reply


def test_pipelined_requests_are_answered_in_order(web):
    messages = [tool_call("list_profiles", 0), rpc("ping"), tool_call("list_profiles", 2)]
    with web.connect() as client, client.makefile("rb") as stream:
        client.sendall(b"".join(whole(web, message) for message in messages))
        assert [json.loads(read_reply(stream)[1])["id"] for _ in messages] == [0, 1, 2]


def test_a_client_that_waits_to_be_told_to_continue(web):
    body = json.dumps(tool_call("list_profiles")).encode()
    with web.connect() as client, client.makefile("rb") as stream:
        client.sendall(head(web, len(body), "Expect: 100-continue\r\n"))
        assert read_reply(stream)[0] == 100
        client.sendall(body)
        assert envelope_of(json.loads(read_reply(stream)[1]))["ok"]
        client.sendall(head(web, 29 << 20, "Expect: 100-continue\r\n"))
        assert read_reply(stream)[0] == 413


def test_bodies_that_are_arriving_share_a_limit(web):
    large = {**rpc("ping"), "padding": "x" * (8 << 20)}
    with contextlib.ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(web.connect()).sendall(head(web, 21 << 20) + b" " * (20 << 20))
        wait_until(lambda: web.post(large).status == 503, "a large body is refused")
        assert web.post(rpc("ping")).status == 200
    wait_until(lambda: web.post(large).status == 200, "there is room again")


def test_a_request_past_the_limit_is_refused_and_a_probe_is_not(web):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(web.connect()) for _ in range(256)]
        for client in clients:
            client.sendall(head(web, 100, "Expect: 100-continue\r\n"))
        assert all(client.recv(100).startswith(b"HTTP/1.1 100") for client in clients)
        refused = web.post(rpc("ping"))
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
        assert [web.get(path).status for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3
        clients[0].close()
        wait_until(lambda: web.post(rpc("ping")).status == 200, "there is room again")


@pytest.mark.slow
def test_the_session_unused_longest_makes_room(web):
    used, unused = web.session(), web.session()
    opening = whole(web, rpc("initialize", {"protocolVersion": "2025-11-25"}))
    assert web.post(rpc("ping"), used).status == 200
    with web.connect() as client, client.makefile("rb") as stream:
        for _ in range(4095):
            client.sendall(opening)
            assert read_reply(stream)[0] == 200
    assert [web.post(rpc("ping"), each).status for each in (used, unused)] == [200, 404]


@pytest.mark.slow
def test_probes_do_not_wait_for_calls(shared_home, web):
    with web.sandbox() as box, contextlib.ExitStack() as stack:
        for _ in range(RUNNING_CALLS + 2):
            stack.callback(web.begin("POST", "/mcp", *modern(
                tool_call("run_sql", databaseId=box.id, sql="SELECT pg_sleep(600)"))).close)
        wait_until(lambda: len(sleepers(shared_home, box)) == RUNNING_CALLS, "the calls run")
        for path in ("/readyz", "/metrics") * 2:
            with contextlib.closing(web.begin("GET", path)) as probe:
                probe.sock.settimeout(10)
                assert Response(probe.getresponse()).status == 200
        assert len(sleepers(shared_home, box)) == RUNNING_CALLS


@pytest.mark.slow
@pytest.mark.parametrize("era", ["modern", "session", "no session"])
def test_clients_that_hang_up_do_not_keep_others_out(shared_home, web, era):
    def start(box):
        message = tool_call("run_sql", databaseId=box.id, sql="SELECT pg_sleep(600)",
                            timeoutSeconds=600)
        sent = modern(message) if era == "modern" else \
            (message, web.session() if era == "session" else None)
        return contextlib.closing(web.begin("POST", "/mcp", *sent))

    def running(box):
        return len(sleepers(shared_home, box))

    with web.sandbox() as patient, web.sandbox() as left, start(patient):
        wait_until(lambda: running(patient), "the oldest call runs")
        with contextlib.ExitStack() as stack:
            for _ in range(RUNNING_CALLS + 5):
                stack.enter_context(start(left))
            wait_until(lambda: running(left) == RUNNING_CALLS - 1, "every place is taken")
        assert left.value("SELECT 1") == 1
        if era == "modern":
            wait_until(lambda: running(left) == 0, "all are cancelled")
        else:
            wait_until(lambda: running(left) >= RUNNING_CALLS - 2, "only one place is freed")
        assert running(patient) == 1


@pytest.mark.parametrize("path", ["/readyz", "/metrics"])
def test_probes_that_wait_together_share_a_worker(home, path):
    with socket.create_server(("127.0.0.1", 0)) as silent, contextlib.ExitStack() as stack:
        web = stack.enter_context(home.serve(
            PGSANDBOX_ADMIN_DATABASE_URL=f"postgres://a:b@127.0.0.1:{silent.getsockname()[1]}/c"))
        probes = [stack.enter_context(contextlib.closing(web.begin("GET", path)))
                  for _ in range(100)]
        with silent.accept()[0]:
            assert not select.select([silent], [], [], 0.3)[0]
            silent.close()
        assert len({Response(probe.getresponse()).text for probe in probes}) == 1
