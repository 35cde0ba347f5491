"""The official MCP clients, on both transports and in both eras of the protocol."""
import contextlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.harness import PROGRAM, TIMEOUT, Tools, query

DRIVER = Path(__file__).with_name("driver.js")
# The first client does not say which version it agreed.
VERSIONS = {"v1": None, "v2-old": "2025-11-25", "v2-auto": "2026-07-28", "v2-modern": "2026-07-28"}
TRACKS = 6000


class Driver(Tools):
    def __init__(self, process):
        self.process = process
        self.greeting = json.loads(process.stdout.readline())
        self.answer, self.questions = {"action": "cancel"}, []

    def use(self, method, **params):
        print(json.dumps({"method": method, "params": params, "answer": self.answer}),
              file=self.process.stdin, flush=True)
        outcome = json.loads(self.process.stdout.readline())
        self.questions = outcome["questions"]
        return outcome["result"]

    def call(self, tool, **arguments):
        result = self.use("callTool", name=tool, arguments=arguments)
        (content,) = result["content"]
        envelope = json.loads(content["text"])
        assert result["isError"] == (not envelope["ok"])
        return envelope


@pytest.fixture(params=["stdio", "http", "stdio to http"])
def connect(request):
    @contextlib.contextmanager
    def connected(home, kind, **env):
        """The client's own timeouts bound a hang."""
        with contextlib.ExitStack() as stack:
            web = request.param != "stdio" and stack.enter_context(home.serve(**env))
            if request.param == "stdio to http":
                env = {"PGSANDBOX_URL": web.url, "PGSANDBOX_TOKEN": web.token}
            node = stack.enter_context(subprocess.Popen(
                [shutil.which("node"), DRIVER, kind,
                 *([web.url, web.token] if request.param == "http" else [PROGRAM])],
                env=home.environment(env), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                encoding="utf-8"))
            yield Driver(node)
            node.stdin.close()
            assert node.wait(TIMEOUT) == 0
    return connected


def script():
    half = TRACKS // 2
    return "".join([
        "/* A catalogue; half by INSERT, half by COPY. */\n",
        "CREATE TABLE track (id int PRIMARY KEY, title text, price numeric(4, 2));\n",
        "INSERT INTO track VALUES\n",
        ",\n".join(f"({n}, 'L''été; \"n° {n}\" -- from a live set in São Paulo 🎸', 0.99)"
                   for n in range(half)),
        ";\nCOPY track FROM stdin;\n",
        *(f"{n}\tA song; it's\\tnumber {n}\t1.99\n" for n in range(half, TRACKS)),
        "\\.\n"])


@pytest.mark.parametrize("kind", VERSIONS)
def test_a_client_loads_and_queries_a_sandbox(shared_home, connect, kind):
    assert len(script()) > 300_000
    with connect(shared_home, kind) as client:
        assert client.greeting["version"] == VERSIONS[kind]
        assert {tool["name"] for tool in client.greeting["tools"]} >= {
            "create_database", "run_sql", "delete_database"}
        with client.sandbox(nameHint=kind) as db:
            db.sql(script())
            assert db.sql("SELECT count(*)::int AS n, sum(price)::text AS total FROM track",
                          readonly=True)["rows"] == [{"n": TRACKS, "total": "8940.00"}]
            assert db.value("SELECT title FROM track WHERE id = $1", params=[7]) == (
                "L'été; \"n° 7\" -- from a live set in São Paulo 🎸")
            assert db.sql_error("SELECT * FROM nothing")["sqlstate"] == "42P01"
            assert db.ok("delete_database")["deleted"] is True
            assert db.sql_error("SELECT 1")["code"] == "database_not_found"


@pytest.mark.parametrize("kind", ["v1", "v2-modern"])
def test_the_largest_replies_do_not_end_the_connection(shared_home, connect, kind):
    sql = "SELECT repeat($1, 2000) FROM generate_series(1, 1000)"
    with connect(shared_home, kind) as client, client.sandbox() as db:
        options = {"rowLimit": 1000, "maxBytes": 4 << 20}
        assert len(db.sql(sql, params=["ab"], **options)["rows"]) == 1000
        # Quotes double in size once more inside the message's text.
        assert db.sql(sql, params=['"'], **options)["truncated"] is True


@pytest.mark.parametrize("kind", ["v1", "v2-modern"])
def test_a_client_reads_resources_and_prompts(shared_home, connect, kind):
    with connect(shared_home, kind) as client, client.sandbox() as db:
        db.sql("CREATE TABLE invoice (id int)")
        uris = [resource["uri"] for resource in client.use("listResources")["resources"]]
        texts = [client.use("readResource", uri=uri)["contents"][0]["text"]
                 for uri in [*uris, f"pgsandbox://sandboxes/{db.id}/schema"]]
        assert len(texts) == 3 and all(texts) and "invoice" in texts[-1]
        prompts = client.use("listPrompts")["prompts"]
        assert len(prompts) == 2
        for prompt in prompts:
            given = {argument["name"]: "mine" for argument in prompt["arguments"]}
            assert "mine" in json.dumps(client.use("getPrompt", name=prompt["name"],
                                                   arguments=given)["messages"])


@pytest.mark.parametrize("kind", ["v1", "v2-old", "v2-modern"])
def test_a_client_asks_its_user_before_a_write(home, server, connect, kind):
    url = server.new_admin("")
    query(url, "CREATE TABLE t (n int)")
    config = home.path / "config.json"
    config.write_text(json.dumps({"profiles": [{"name": "one", "adminUrl": server.new_admin()}],
                                  "sources": {"live": {"url": url, "allowWrites": True}}}))
    with connect(home, kind, PGSANDBOX_CONFIG=config) as client:
        pending = client.ok("execute_write", source="live", sql="INSERT INTO t VALUES (41 + 1)")
        for client.answer in ({"action": "decline"}, {"action": "cancel"},
                              {"action": "accept", "content": {"approve": False}}):
            assert client.error("confirm_write", pendingId=pending["pendingId"])["code"] == (
                "approval_required")
            assert len(client.questions) == 1 and query(url, "TABLE t") == []
        client.answer = {"action": "accept", "content": {"approve": True}}
        assert client.ok("confirm_write", pendingId=pending["pendingId"])["committed"]
        assert "VALUES (41 + 1)" in client.questions[0]["message"]
        assert query(url, "TABLE t") == [(42,)]
