"""`pgsandbox token`, and how `serve` treats its tokens. None of this needs Postgres."""
import hashlib
import json
import os
import re
import shutil
import signal

import pytest

from support.harness import BUILD, is_alive, wait_until
from support.tokens import holder
from support.web import rpc


def token(home, *args):
    return home.envelope("token", *args, "--json")


def code(envelope):
    return None if envelope["ok"] else envelope["errors"][0]["code"]


def status(client, headers=None):
    return client.post(rpc("ping"), headers).status


def record_of(home, secret):
    proof = hashlib.sha256(secret.encode()).hexdigest()
    return home.state / "tokens" / (hashlib.sha256(proof.encode()).hexdigest() + ".json")


def edit(path, **keys):
    path.write_text(json.dumps({**json.loads(path.read_text()), **keys}))


def test_a_token_is_shown_once_and_stored_as_a_digest(home):
    made = token(home, "create", "ci", "--expires-in", "2h", "--quota", "3", "--source", "shop",
                 "--tools", "core, schema,core")
    secret = made["result"].pop("token")
    assert re.fullmatch("pgsbt_[0-9a-f]{64}", secret)
    assert made["warnings"] == ["With this shell's settings, there is no source named \"shop\"."]
    stored = json.loads(record_of(home, secret).read_text())
    assert stored == {
        "formatVersion": 1, "tokenName": "ci", "createdAtEpoch": stored["createdAtEpoch"],
        "expiresAtEpoch": stored["createdAtEpoch"] + 7200, "quota": 3, "tools": "core,schema",
        "sources": ["shop"]}
    assert record_of(home, secret).stat().st_mode & 0o777 == 0o600
    assert token(home, "list")["result"] == {"tokens": [made["result"]]}
    assert re.search(r"\nci .* valid +3 +core,schema +shop\n", home.run("token", "list").stdout)
    assert code(token(home, "create", "ci")) == "token_exists"
    mistaken = token(home, "revoke", secret[:60])
    assert code(mistaken) == "invalid_arguments" and secret[:20] not in json.dumps(mistaken)
    assert code(token(home, "revoke", "ci")) is None
    assert code(token(home, "revoke", "ci")) == "token_not_found"
    assert token(home, "purge", "agent:0123")["result"]["deletedSandboxes"] == []
    assert os.listdir(home.state / "tokens") == ["lock"]


@pytest.mark.parametrize("args", [
    ["create"], ["create", ""], ["create", "Ci"], ["create", "../x"], ["create", "a+b"],
    ["create", "agent:0"], ["create", "a" * 64], ["create", "a", "b"], ["list", "a"], ["purge"],
    ["purge", "agent:../x"],
    ["revoke", "a", "--quota", "1"], ["create", "a", "--quota", "0"],
    ["create", "a", "--source", "postgresql://u:secret@localhost/db"],
    *(["create", "a", "--tools", tools] for tools in ("", ",", "core,run_sql")),
    *(["create", "a", "--expires-in", life] for life in ("", "0d", "5", "1w", "1.5h", "9999d"))])
def test_bad_input_makes_no_token(home, args):
    refused = token(home, *args)
    assert code(refused) == "invalid_arguments" and "secret" not in json.dumps(refused)
    assert list(home.state.glob("tokens/*.json")) == []


def test_a_running_server_follows_each_change_at_once(home):
    with home.serve() as web:
        alice, bob = holder(home, web), holder(home, web, "--expires-in", "1h")
        session = alice.session()
        assert [status(each, session) for each in (alice, bob, web)] == [200, 404, 404]
        assert bob.send("DELETE", "/mcp", None, session).status == 404
        assert alice.get("/metrics").status == 403

        record = record_of(home, bob.token)
        whole = record.read_text()
        for change, expected in [({}, 200), ({"expiresAtEpoch": 1}, 401),
                                 ({"formatVersion": 2}, 503), ({"qouta": 1}, 503),
                                 ({"tokenName": "../x"}, 503), ({"tools": None}, 503)]:
            record.write_text(whole)
            edit(record, **change)
            assert status(bob) == expected, change
        assert record.name in token(home, "list")["warnings"][0]

        (worker,) = web.workers("pgsb-admin")
        os.kill(worker, signal.SIGKILL)
        wait_until(lambda: not is_alive(worker), "the worker has died")
        assert status(alice, session) == 200
        home.run("token", "revoke", alice.name, check=True)
        assert status(alice, session) == status(alice) == 401

        shutil.rmtree(home.state)
        assert web.ok("list_templates") == []
        assert status(holder(home, web)) == 200


def test_a_token_is_offered_only_its_groups(home):
    def listed(client):
        return {tool["name"] for tool in client.request("tools/list")["result"]["tools"]}

    with home.serve() as web, home.serve(PGSANDBOX_TOOLS="core,upkeep") as narrow:
        limited = holder(home, web, "--tools", "core,upkeep")
        assert listed(limited) == listed(narrow) < listed(web) == listed(holder(home, web))
        refusal = limited.request("tools/call", {"name": "list_templates"})["error"]["message"]
        assert "your token lacks" in refusal


def test_the_worker_wants_proof_from_a_front_that_checks_nothing(home):
    def ask(verb, secret, command="serve", **body):
        request = json.dumps({"verb": verb, "body": body, "token": secret})
        return code(home.envelope(command, stdin=request,
                                  executable=BUILD / "tests/unit/raw_front"))

    secret = token(home, "create", "ci", "--tools", "core")["result"]["token"]
    digest = record_of(home, secret).stem
    assert [ask("list_templates", each) for each in (None, secret, "", "pgsbt_0", digest)] == [
        None, None, "token_refused", "token_refused", "token_refused"]
    assert ask("token_digest", "") == "cannot_serve"
    assert ask("admit_write", None, source="x", sql="y") == "unknown_source"
    assert ask("admit_write", secret, source="x", sql="y") == "permission_denied"
    assert ask("ensure_postgres", secret) == "permission_denied"
    for verb in "manage_tokens", "purge_token":
        for command in "serve", "mcp":
            assert ask(verb, None, command, action="create", name="x") == "permission_denied"
