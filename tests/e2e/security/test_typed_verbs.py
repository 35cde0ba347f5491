"""Verbs that belong to a typed command are refused to a front that has been taken over."""
import json

import pytest

from support.harness import BUILD

# Every way to start a server, and a tool call, whose front parses untrusted input too.
OTHERS = [(), ("mcp",), ("stdio",), ("serve",), ("mcp", "local"), ("tool", "run_sql")]


def send(home, command, verb, **body):
    return home.envelope(*command, stdin=json.dumps({"verb": verb, "body": body}),
                         executable=BUILD / "tests/unit/raw_front")


def assert_refused(envelope, only):
    assert [(error["code"], error["message"]) for error in envelope["errors"]] == [
        ("permission_denied", f"only `pgsandbox {only}` may ask for that")]


def test_only_local_starts_and_stops_the_cluster(home):
    def state(action):
        return send(home, ["local"], "local", action=action)["result"]["state"]

    for command in OTHERS:
        for action in ("init", "start"):
            assert_refused(send(home, command, "local", action=action), "local")
    assert state("status") == "not initialized"
    assert state("start") == "running"
    for command in OTHERS:
        assert_refused(send(home, command, "local", action="stop"), "local")
    assert state("status") == "running"
    assert state("stop") == "stopped"


@pytest.mark.parametrize("verb, body", [
    ("lock_template", {"templateName": "app", "key": "1"}),
    ("hash_files", {"repoPath": "repo", "paths": ["secret"]})])
def test_templates_are_built_only_where_commands_may_run(home, verb, body):
    (home.path / "repo").mkdir()
    (home.path / "repo/secret").write_text("1234")
    assert send(home, ["serve"], verb, **body)["errors"][0]["code"] == "not_allowed_over_http"
    assert send(home, ["mcp"], verb, **body)["ok"]


def test_serve_saves_no_built_template_without_a_repo_root(home):
    reply = send(home, ["serve"], "save_built_template", templateName="app", key="1",
                 builtFrom={"paths": []})
    assert reply["errors"][0]["code"] == "not_allowed_over_http"


def test_only_with_database_names_a_sandbox(home):
    reply = send(home, ["serve"], "name", databaseId="any", name="dev", repoPath="/")
    assert reply["errors"][0]["code"] == "permission_denied"
