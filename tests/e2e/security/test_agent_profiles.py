"""Agents' profiles: those of the config file, `agent list`, and what a profile can ask for."""
import json
import socket
import threading

import pytest

from support.confinement import MARKER, PYTHON, checkout, git, plant, program, symlink

# Prints the proxy's answer to each request, and then what comes back through its tunnel.
PROXY_CLIENT = r'''
import os, socket, sys
for request in sys.argv[1:]:
    with socket.create_connection(os.environ["HTTPS_PROXY"][7:].split(":")) as proxy:
        proxy.sendall(f"{request} HTTP/1.1\r\n\r\n".encode())
        status = proxy.recv(99).split()[1]
        if status == b"200":
            proxy.sendall(b"ping")
            proxy.shutdown(socket.SHUT_WR)
            status += b" " + proxy.makefile("rb").read()
        print(status.decode())
'''


def configure(bench, agents):
    path = plant(bench.spare / "config.json", json.dumps({"agents": agents}))
    path.chmod(0o600)
    bench.env["PGSANDBOX_CONFIG"] = path


def listed(bench):
    return bench.home.envelope("agent", "list", "--json", env=bench.env)


def run(bench, name, *args):
    return bench.home.run("agent", "run", name, "--", *args, env=bench.env, cwd=bench.repo)


def test_the_config_file_adds_agents_and_adds_to_those_that_are_shipped(bench):
    shipped = listed(bench)["result"]["agents"]
    assert [agent["name"] for agent in shipped] == ["codex", "claude-code", "gemini", "opencode"]
    configure(bench, {
        "//": "a comment",
        "codex": {"program": "/opt/codex", "hosts": ["gateway.example.com:443"], "settings": []},
        "own": {"program": "own\x1b[2J", "_why": 1, "environment": [f"KEY={MARKER}"]}})
    codex, *others, own = listed(bench)["result"]["agents"]
    assert codex == {**shipped[0], "program": "/opt/codex",
                     "hosts": [*shipped[0]["hosts"], "gateway.example.com:443"]}
    assert others == shipped[1:] and own["environment"] == ["KEY"] and own["hosts"] == []
    text = bench.home.run("agent", "list", env=bench.env, check=True).stdout
    assert "gateway.example.com:443" in text and MARKER not in text and "\x1b" not in text
    assert "The agents are: codex, claude-code, gemini, opencode, own." in run(bench, "owm").stderr

    # What we ship passes the checks on the file's entries.
    configure(bench, {f"my-{agent.pop('name')}": {**agent, "environment": []} for agent in shipped})
    assert len(listed(bench)["result"]["agents"]) == 8


@pytest.mark.sampled(4)
@pytest.mark.parametrize("name, entry, message", [
    ("own", {}, "program must be"),
    ("own", {"program": "bin/own"}, "program must be"),
    ("own", None, "object"),
    ("codex", [], "object"),
    ("../own", {"program": "own"}, "a name is"),
    ("codex", {"host": []}, "host"),
    ("codex", {"hosts": [f"https://u:{MARKER}@example.com"]}, "hosts[0] must be HOST:PORT"),
    ("codex", {"hosts": ["a.example:1", "example.com"]}, "hosts[1] must be HOST:PORT"),
    ("codex", {"variables": [f"KEY={MARKER}"]}, "variables[0]"),
    ("codex", {"variables": ["*"]}, "variables[0]"),
    ("codex", {"environment": [MARKER]}, "environment[0]"),
    ("codex", {"login": ["~/../other"]}, "login[0]"),
    ("codex", {"settings": ["~/"]}, "settings[0]"),
    ("codex", {"reads": ["tools"]}, "reads[0]"),
    ("codex", {"folders": ["A=/etc"]}, "folders[0]"),
    ("codex", {"projectSettings": ["a/b/c"]}, "projectSettings[0]"),
])
def test_a_faulty_profile_is_refused_by_name(bench, name, entry, message):
    configure(bench, {name: entry})
    (error,) = listed(bench)["errors"]
    assert error["code"] == "invalid_config" and "PGSANDBOX_CONFIG: agents." in error["message"]
    assert message in error["message"] and MARKER not in str(error)
    done = run(bench, name)
    assert done.returncode == 1 and error["message"] in done.stderr


def test_the_proxy_reaches_only_what_the_agent_may(bench, confined, stack):
    model, other = (stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2))
    allowed, refused = (f"localhost:{server.getsockname()[1]}" for server in (model, other))

    def answer():
        with model.accept()[0] as client:
            client.sendall(client.makefile("rb").read().upper())
    threading.Thread(target=answer, daemon=True).start()
    configure(bench, {"own": {"program": PYTHON, "arguments": ["-Sc", PROXY_CLIENT],
                              "hosts": [allowed], "needsProxy": True}})
    done = run(bench, "own", f"CONNECT {allowed}", f"CONNECT {refused}", "CONNECT localhost",
               f"GET http://{allowed}/", "")
    assert done.stdout.split("\n") == ["200 PING", "502", "400", "400", "400", ""], done.stderr
    assert f"not allowed to connect to 127.0.0.1:{other.getsockname()[1]}" in done.stderr


def test_a_file_that_the_agent_insists_on_is_made_through_no_link(bench):
    program(bench.tools / "opencode", "cat .opencode/.gitignore")
    plant(bench.repo / ".opencode/commands/review.md")
    checkout(bench.repo)
    assert "node_modules" in run(bench, "opencode").stdout
    assert git(bench.repo, "status", "--short") == ""
    plant(bench.repo / ".opencode/.gitignore", "the user's")
    assert run(bench, "opencode").stdout == "the user's"
    (bench.repo / ".opencode").rename(bench.repo / "moved")
    symlink(bench.repo / ".opencode", bench.spare)
    assert "No such file" in run(bench, "opencode").stderr and not list(bench.spare.iterdir())
