"""The limits of `pgsandbox serve` that take seconds to reach."""
import contextlib
import select
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PATIENCE, wait_until
from web import RUNNING_CALLS, Response, envelope_of, rpc, sleepers, sleeping, tool_call, whole


@pytest.fixture
def web(shared_home):
    with shared_home.serve() as made:
        yield made


def test_connections_are_capped_and_strangers_cannot_keep_them(web):
    with contextlib.ExitStack() as stack:
        strangers = [stack.enter_context(web.connect()) for _ in range(256)]
        for stranger in strangers:
            stranger.sendall(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
        waiting = stack.enter_context(contextlib.closing(web.begin("POST", "/mcp", rpc("ping"))))
        assert select.select([waiting.sock], [], [], 0.5)[0] == []
        with contextlib.suppress(ConnectionError):  # the idle timeout alone would never end it
            while not select.select([strangers[0]], [], [], 0.5)[0]:
                strangers[0].sendall(b"x")
        assert Response(waiting.getresponse()).status == 200


def test_a_signal_lets_short_calls_finish_and_cancels_long_ones(shared_home):
    with shared_home.sandbox() as short, shared_home.sandbox() as long, \
            shared_home.serve() as web, sleeping(shared_home, web, long) as endless, \
            sleeping(shared_home, web, short, sql="SELECT pg_sleep(1)") as brief:
        web.process.terminate()
        assert envelope_of(Response(brief.getresponse()).json())["ok"]
        assert Response(endless.getresponse()).status == 503
        assert web.process.wait(PATIENCE) == 0
        assert not sleepers(shared_home, long)


def test_replies_that_are_unread_share_a_limit(web):
    large = rpc("ping", request_id="x" * (20 << 20))
    with contextlib.ExitStack() as stack:
        statuses = []
        for _ in range(5):
            client = stack.enter_context(web.connect())
            client.sendall(whole(web, large))
            statuses.append(int(client.recv(12, socket.MSG_WAITALL).split()[1]))
        assert statuses == [200] * 4 + [507]
        assert web.post(rpc("ping")).status == 200
    wait_until(lambda: web.post(large).status == 200, "there is room again")


def test_many_large_replies_at_once_fit_in_memory(web):
    def fetch(_):
        return web.post(tool_call(
            "run_sql", databaseId=box.id, rowLimit=1000, maxBytes=4 << 20,
            sql="SELECT repeat('\"', 2000) AS v FROM pg_sleep(1), generate_series(1, 1000)")).status

    with web.sandbox() as box, ThreadPoolExecutor(RUNNING_CALLS) as pool:
        assert set(pool.map(fetch, range(RUNNING_CALLS))) <= {200, 507}
