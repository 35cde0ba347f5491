"""A server goes on while nobody reads its log, and then says how much of it was dropped."""
import contextlib
import http.client
import json
import os
import pty
import re
import select
import socket

import pytest

from support.harness import TIMEOUT
from support.web import tool_call

CALLS = 1500  # their lines are more than a pipe, a socket or a terminal holds
REFUSED = tool_call("run_sql")  # it needs no Postgres


@pytest.fixture(params=["pipe", "socket", "terminal"])
def ends(request):
    """Of a channel for stderr: the reader's, and the writer's."""
    made = {"pipe": os.pipe, "terminal": pty.openpty,
            "socket": lambda: [end.detach() for end in socket.socketpair()]}[request.param]()
    yield made
    for end in made:
        os.close(end)


@contextlib.contextmanager
def running(home, stderr, *args):
    with home.start(*args, stderr=stderr,
                    env={"PGSANDBOX_LOG": "info", "PGSANDBOX_AUTH_TOKEN": "t" * 32}) as process:
        try:
            yield process
            process.terminate()
            assert process.wait(TIMEOUT) == 0
        finally:
            process.kill()


@contextlib.contextmanager
def over_http(home, stderr):
    with running(home, stderr, "serve", "--listen", "0") as process:
        port = re.search(rb":(\d+)/mcp", process.stdout.readline())[1]
        web = http.client.HTTPConnection("127.0.0.1", int(port), TIMEOUT)
        with contextlib.closing(web):
            def call():
                web.request("POST", "/mcp", json.dumps(REFUSED),
                            {"Authorization": "Bearer " + "t" * 32,
                             "Content-Type": "application/json"})
                return web.getresponse().read()
            yield call


@contextlib.contextmanager
def over_stdio(home, stderr):
    with running(home, stderr, "mcp") as process:
        def call():
            process.stdin.write(json.dumps(REFUSED).encode() + b"\n")
            process.stdin.flush()
            assert select.select([process.stdout], [], [], TIMEOUT)[0], "the server is stuck"
            return process.stdout.readline()
        yield call


def read_available(fd):
    text = b""
    while select.select([fd], [], [], 0)[0]:
        text += os.read(fd, 65536)
    return text


@pytest.mark.slow
@pytest.mark.parametrize("transport", [over_http, over_stdio])
def test_calls_are_answered_and_the_loss_is_counted(home, ends, transport):
    reader, writer = ends
    with transport(home, writer) as call:
        for _ in range(CALLS):
            assert b"invalid_arguments" in call()
        log, calls = b"", CALLS
        while not re.search(rb'"log_dropped".*\n', log):
            assert calls < 2 * CALLS
            log += read_available(reader)
            call()
            calls += 1
        for _ in range(CALLS):  # so that it also has to end with its stderr full
            call()
    assert os.get_blocking(writer)
    entries = [json.loads(line) for line in log.split(b"\n")[:-1]]
    events = [entry["event"] for entry in entries]
    at = events.index("log_dropped")
    lines_per_call = 2 if transport is over_http else 1
    accounted = at - events.count("listening") + entries[at]["lines"]
    assert CALLS * lines_per_call - 1 <= accounted <= calls * lines_per_call
