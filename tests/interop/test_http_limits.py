"""The limits of `pgsandbox serve` that take seconds to reach."""
import contextlib
import select
import time

import pytest

from support.harness import TIMEOUT, wait_until
from support.web import (RUNNING_CALLS, Response, envelope_of, head, rpc, sleepers, sleeping,
                         tool_call)


@pytest.fixture
def web(shared_home):
    with shared_home.serve() as made:
        yield made


def large_reply(box, after="pg_sleep(0)"):
    """A call whose reply has 8.5 MiB."""
    return tool_call("run_sql", databaseId=box.id, rowLimit=1000, maxBytes=4 << 20,
                     sql=f"SELECT repeat('\"', 2000) AS v FROM {after}, generate_series(1, 1000)")


def begin(web, stack, message, headers=None):
    return stack.enter_context(contextlib.closing(web.begin("POST", "/mcp", message, headers)))


def leave_replies_unread(web, stack, box):
    for _ in range(11):
        assert stack.enter_context(begin(web, stack, large_reply(box)).getresponse()).status == 200


def leave_batches_unfinished(web, stack, box):
    """Returns their session. Each holds a large reply, until its other call ends."""
    session = web.session("2025-03-26")
    endless = tool_call("run_sql", 2, databaseId=box.id, sql="SELECT pg_sleep(600)")
    for _ in range(5):
        begin(web, stack, [large_reply(box), endless], session)
    wait_until(lambda: "error" in web.post([large_reply(box)]).json()[0], "a reply is dropped")
    return session


def test_a_stranger_cannot_keep_a_connection(web):
    with web.connect() as stranger:
        stranger.sendall(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
        deadline = time.monotonic() + TIMEOUT
        with contextlib.suppress(ConnectionError):  # the idle timeout alone would never end it
            while not select.select([stranger], [], [], 0.5)[0]:
                assert time.monotonic() < deadline
                stranger.sendall(b"x")


def test_a_signal_lets_short_calls_finish_and_cancels_long_ones(shared_home):
    with shared_home.sandbox() as short, shared_home.sandbox() as long, \
            shared_home.serve() as web, sleeping(shared_home, web, long) as endless, \
            sleeping(shared_home, web, short, sql="SELECT pg_sleep(1)") as brief:
        web.process.terminate()
        assert envelope_of(Response(brief.getresponse()).json())["ok"]
        assert Response(endless.getresponse()).status == 503
        assert web.process.wait(TIMEOUT) == 0
        assert not sleepers(shared_home, long)


def test_replies_that_are_unread_share_a_limit(web):
    with web.sandbox() as box:
        with contextlib.ExitStack() as stack:
            leave_replies_unread(web, stack, box)
            dropped = web.post(large_reply(box))
            assert (dropped.status, dropped.json()["id"]) == (507, 1)
            assert web.post(rpc("ping")).status == 200
        wait_until(lambda: web.post(large_reply(box)).status == 200, "there is room again")


def test_unfinished_batches_share_a_limit(web):
    with web.sandbox() as box, contextlib.ExitStack() as stack:
        web.send("DELETE", "/mcp", None, leave_batches_unfinished(web, stack, box))
        wait_until(lambda: "result" in web.post([large_reply(box)]).json()[0], "there is room")


def test_every_limit_at_once_fits_in_memory(web):
    def padded(message, mib):
        return {**message, "padding": "x" * (mib << 20)}

    with web.sandbox() as box, contextlib.ExitStack() as stack:
        stack.callback(web.send, "DELETE", "/mcp", None, leave_batches_unfinished(web, stack, box))
        leave_replies_unread(web, stack, box)
        together = large_reply(box, f"pg_sleep_until(to_timestamp({time.time() + 4}))")
        calls = [begin(web, stack, padded(together, 25 if n < 2 else 0))
                 for n in range(RUNNING_CALLS)]
        for mib in 27, 8:
            stack.enter_context(web.connect()).sendall(head(web, 28 << 20) + b" " * (mib << 20))
        while not select.select([calls[-1].sock], [], [], 0)[0]:
            assert web.post(padded(rpc("ping"), 27)).status in (200, 503)
        assert {call.getresponse().status for call in calls} <= {200, 507}
