"""MCP's resources and prompts, in both eras and on both transports."""
import json
import uuid

import pytest

from support.harness import MAJOR, descendants
from support.web import META, modern, rpc

CAPABILITIES, WORKFLOW = "pgsandbox://capabilities", "pgsandbox://workflow"
SCHEMA = "pgsandbox://sandboxes/{databaseId}/schema"


class Reader:
    """A client of one era, on one transport."""

    def __init__(self, server, is_modern=False):
        self.server, self.is_modern = server, is_modern
        self.not_found = -32602 if is_modern else -32002

    def ask(self, method, **params):
        if not self.is_modern:
            return self.server.request(method, params)
        message, headers = modern(rpc(method, params))
        if hasattr(self.server, "post"):
            return self.server.post(message, headers).json()
        return self.server.request(method, message["params"])

    def result(self, method, ttl_ms=None, **params):
        """Checks and removes what only the modern era has."""
        result = self.ask(method, **params)["result"]
        if self.is_modern:
            assert result.pop("resultType") == "complete"
            assert result.pop("_meta")[META + "serverInfo"]["name"] == "pgsandbox"
            if ttl_ms is not None:
                assert (result.pop("ttlMs"), result.pop("cacheScope")) == (ttl_ms, "private")
        assert not set(result) & {"resultType", "ttlMs", "cacheScope", "nextCursor"}
        return result

    def read(self, uri):
        (content,) = self.result("resources/read", 300000 if uri == WORKFLOW else 0,
                                 uri=uri)["contents"]
        assert content["uri"] == uri
        if content["mimeType"] == "application/json":
            return json.loads(content["text"])
        assert content["mimeType"] == "text/markdown"
        return content["text"]

    def prompt(self, name, **arguments):
        (message,) = self.result("prompts/get", name=name, arguments=arguments)["messages"]
        assert (message["role"], message["content"]["type"]) == ("user", "text")
        return message["content"]["text"]


@pytest.fixture(scope="module", params=["stdio", "http"])
def transport(request, shared_home):
    with shared_home.mcp() if request.param == "stdio" else shared_home.serve() as server:
        yield server


@pytest.fixture(params=["old", "modern"])
def reader(request, transport):
    return Reader(transport, request.param == "modern")


def capabilities(home, **env):
    with home.mcp(env=env) as mcp:
        return Reader(mcp).read(CAPABILITIES)


def test_they_are_declared_and_listed(reader):
    hello = reader.result("server/discover" if reader.is_modern else "initialize", 300000)
    assert hello["capabilities"] == {"tools": {}, "resources": {}, "prompts": {}}
    for method, key, field, expected in [
            ("resources/list", "resources", "uri", [CAPABILITIES, WORKFLOW]),
            ("resources/templates/list", "resourceTemplates", "uriTemplate", [SCHEMA]),
            ("prompts/list", "prompts", "name", ["validate_migration", "reproduce_bug"])]:
        entries = reader.result(method, 300000)[key]
        assert [entry[field] for entry in entries] == expected
        assert all(entry["name"] and entry["description"] for entry in entries)
        assert reader.result(method, 300000, cursor=None)[key] == entries
        assert reader.ask(method, cursor="2")["error"]["code"] == -32602
    assert "`create_database`" in reader.read(WORKFLOW)


def test_text_alone_takes_no_worker_and_writes_nothing(home):
    with home.mcp() as mcp:
        reader = Reader(mcp)
        for method in "resources/list", "resources/templates/list", "prompts/list":
            assert reader.result(method)
        assert reader.read(WORKFLOW) and reader.prompt("reproduce_bug", symptom="slow")
        assert list(descendants(mcp.process.pid).values()) == ["pgsb-front"]
    assert list(home.path.iterdir()) == []


@pytest.mark.sampled(2)
def test_a_schema_is_read_as_it_is_now(reader):
    with reader.server.sandbox() as box:
        uri = SCHEMA.format(databaseId=box.id)
        assert reader.read(uri)["relations"] == []
        box.sql('CREATE TABLE "café" (id int PRIMARY KEY)')
        schema = reader.read(uri)
        assert "café" in str(schema["relations"])
        assert schema == {**box.ok("describe_schema"), "warnings": []}
    error = reader.ask("resources/read", uri=uri)["error"]
    assert (error["code"], error["data"]) == (reader.not_found, {"uri": uri})


def test_a_schema_may_be_larger_than_the_tools_default(mcp, db):
    db.sql(";".join(f"CREATE VIEW v{i} AS SELECT '{'x' * 30000}' AS a" for i in range(5)))
    assert db.ok("describe_schema")["truncated"]
    schema = Reader(mcp).read(SCHEMA.format(databaseId=db.id))
    assert not schema["truncated"] and len(schema["relations"]) == 5


def test_uris_that_name_nothing(reader):
    some = SCHEMA.format(databaseId=uuid.uuid4())
    for uri in ["pgsandbox://", WORKFLOW + "/", SCHEMA, some, some + "/more", some[:30],
                SCHEMA.format(databaseId=""), SCHEMA.format(databaseId="null")]:
        error = reader.ask("resources/read", uri=uri)["error"]
        assert (error["code"], error["data"]) == (reader.not_found, {"uri": uri})


@pytest.mark.parametrize("uri", [None, 7, WORKFLOW + "\0", "x" * 9000], ids=range(4))
def test_a_uri_must_be_text(mcp, uri):
    assert mcp.request("resources/read", {"uri": uri})["error"]["code"] == -32602


def test_a_server_that_cannot_be_asked_is_not_a_missing_sandbox(home, server):
    url = server.url(password="wrong-secret")
    with home.mcp(env={"PGSANDBOX_ADMIN_DATABASE_URL": url}) as mcp:
        for is_modern in False, True:
            error = Reader(mcp, is_modern).ask(
                "resources/read", uri=SCHEMA.format(databaseId=uuid.uuid4()))["error"]
            assert error["code"] == -32603 and "wrong-secret" not in str(error)
            assert error["data"]["code"] == "postgres_auth_failed" and error["data"]["hint"]


def test_capabilities_of_a_running_server(reader, shared_home):
    found, over_http = reader.read(CAPABILITIES), hasattr(reader.server, "post")
    assert found["serverVersion"] == shared_home.run("version").stdout.strip()
    assert found["transport"] == ("http" if over_http else "stdio")
    assert (found["isolation"] is None) == over_http
    assert str(MAJOR) in found["availablePostgresVersions"]
    assert found["servers"][0].items() >= {"profile": "local", "default": True, "state": "running",
                                           "postgresVersion": str(MAJOR)}.items()
    assert found["tools"] == [tool["name"] for tool in reader.result("tools/list", 300000)["tools"]]
    assert ("--repo-root" in found["withheldTools"].get("seed_database", "")) == over_http
    assert found["limits"]["run_sql"]["rowLimit"] == {"default": 100, "max": 1000}
    assert found["limits"]["run_sql"]["sql"] == {"maxBytes": 8 << 20}
    assert [check for check in found["missing"] if check["status"] != "warn"] == []
    assert "postgresql://" not in str(found)


def test_capabilities_start_no_cluster_and_follow_the_settings(home):
    found = capabilities(home, PGSANDBOX_TOOLS="core", PGSANDBOX_MAX_TTL_MINUTES=77,
                         PGSANDBOX_MAX_ACTIVE_DATABASES_PER_OWNER=3, PGSANDBOX_ISOLATION="host")
    assert found["servers"] == [{
        "profile": "local", "default": True, "state": "stopped", "postgresVersion": None,
        "defaultTtlMinutes": 77, "maxTtlMinutes": 77, "maxActiveDatabases": None,
        "maxActiveDatabasesPerOwner": 3}]
    assert found["defaultProfile"] == "local"
    assert list(home.path.rglob("PG_VERSION")) == []
    assert found["isolation"] == "host"
    assert "Unset PGSANDBOX_ISOLATION." in [check["fix"] for check in found["missing"]]
    assert "PGSANDBOX_TOOLS" in found["withheldTools"]["doctor"]
    assert set(found["limits"]) <= set(found["tools"]) and "doctor" not in found["tools"]


def test_a_cluster_that_could_not_start_is_not_merely_stopped(home):
    found = capabilities(home, PGSANDBOX_POSTGRES_VERSION=77)
    assert found["servers"][0]["state"] == "unavailable"
    (check,) = [check for check in found["missing"] if check["status"] == "fail"]
    assert "ensure-postgres --postgres-version 77" in check["fix"]


def test_capabilities_say_what_is_missing_and_keep_secrets(home, server):
    def trouble(url):
        found = capabilities(home, PGSANDBOX_ADMIN_DATABASE_URL=url,
                             PGSANDBOX_SOURCE_STAGING_URL=server.url(password="source-secret"))
        assert "-secret" not in str(found)
        (check,) = [check for check in found["missing"] if check["status"] == "fail"]
        return found, check

    found, check = trouble(server.url(password="wrong-secret"))
    assert (found["servers"][0]["state"], check["area"]) == ("unavailable", "server")
    assert found["sources"] == ["staging"]
    found, check = trouble(server.new_admin(powers="CREATEDB"))
    assert found["servers"][0]["state"] == "running" and "CREATEROLE" in check["fix"]
    found, check = trouble("mysql://root:odd-secret@localhost/db")
    assert (found["servers"], check["area"]) == ([], "config")


def test_prompts_carry_their_arguments_unchanged(reader):
    sql = 'ALTER TABLE "naïve"\n  ADD note text DEFAULT \'100%s\';'
    plain = reader.prompt("validate_migration", migration=sql, rollback="")
    assert f"<migration>\n{sql}\n</migration>" in plain
    assert "create_database" in plain and "check_migration" in plain and "rollback" not in plain
    full = reader.prompt("validate_migration", migration=sql, rollback="SELECT 2", databaseId="d1")
    assert "SELECT 2" in full and "downSql" in full and "d1" in full
    assert "create_database" not in full
    assert "clone_database" not in reader.prompt("reproduce_bug", symptom="duplicate key")
    assert "clone_database" in reader.prompt("reproduce_bug", symptom="slow", source="staging")


def test_bad_prompts(reader):
    for name, arguments, cause in [
            ("nonsense", {}, "no prompt"), ("reproduce_bug", None, "symptom is required"),
            ("reproduce_bug", {"symptom": " "}, "symptom is required"),
            ("reproduce_bug", {"symptom": ["a"]}, "must be a string"),
            ("reproduce_bug", {"symptom": "a", "sorce": "b"}, '"source"'),
            ("reproduce_bug", {"symptom": "a" * 300000}, "the limit is"),
            ("reproduce_bug", "a", "object")]:
        error = reader.ask("prompts/get", name=name, arguments=arguments)["error"]
        assert error["code"] == -32602 and cause in error["message"], error


def test_prompts_make_do_with_three_tools_and_need_that_much(home):
    with home.mcp(env={"PGSANDBOX_TOOLS": "create_database,run_sql,delete_database"}) as mcp:
        assert "does not show locks" in Reader(mcp).prompt("validate_migration", migration="x")
    with home.mcp(env={"PGSANDBOX_TOOLS": "run_sql,schema"}) as mcp:
        assert Reader(mcp).result("prompts/list") == {"prompts": []}
        error = mcp.request("prompts/get", {"name": "reproduce_bug"})["error"]
        assert error["code"] == -32602 and "needs create_database" in error["message"]
