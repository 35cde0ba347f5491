"""No process and no temporary file of a command outlives its call."""
import contextlib
import fcntl
import json
import os
import signal

import pytest

from support.harness import wait_until


def daemon_is_gone(bench):
    with open(bench.repo / "lock") as lock, contextlib.suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def tmpdir_is_gone(bench):
    return not os.path.lexists((bench.repo / "tmpdir").read_text())


def test_nothing_outlives_the_call(bench, tier):
    bench.expect(["litter", "daemon"])
    assert daemon_is_gone(bench) and tmpdir_is_gone(bench)


@pytest.mark.parametrize("ending", ["client", "supervisor", "group"])
@pytest.mark.sampled(3)
def test_nothing_outlives_a_killed_caller(bench, tier, ending):
    messages = [
        {"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}},
        {"id": 2, "method": "tools/call", "params": {
            "name": "run_repo_command",
            "arguments": bench.arguments(bench.probing(["litter", "daemon", "wait"]))}}]
    with bench.home.start("mcp", env=bench.env, text=True) as server, \
            contextlib.ExitStack() as stack:
        stack.callback(server.kill)
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        wait_until((bench.repo / "started").exists, "the daemon runs")
        assert not daemon_is_gone(bench) and not tmpdir_is_gone(bench)
        if ending == "client":
            server.stdin.close()
            server.stdout.close()
        elif ending == "supervisor":
            server.kill()
        else:
            os.killpg(server.pid, signal.SIGKILL)
        wait_until(lambda: daemon_is_gone(bench), "the daemon has gone")
        wait_until(lambda: tmpdir_is_gone(bench), "TMPDIR has gone")
