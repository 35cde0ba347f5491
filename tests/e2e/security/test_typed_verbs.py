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
    ("lock_template", {"templateName": "app"}),
    ("hash_files", {"repoPath": "repo", "paths": ["secret"]})])
def test_only_with_database_locks_a_template_or_hashes_files(home, verb, body):
    (home.path / "repo").mkdir()
    (home.path / "repo/secret").write_text("1234")
    # Without --repo-root, `serve` starts no repo worker at all.
    for command in set(OTHERS) - {("serve",)} if verb == "hash_files" else OTHERS:
        assert_refused(send(home, command, verb, **body), "with-database")
    assert send(home, ["with-database"], verb, **body)["ok"]
