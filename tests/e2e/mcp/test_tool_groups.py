"""Which tools an MCP client is offered, and that it is never told to call another."""
import json
import re

import pytest

from support.harness import ROOT

WRITES = {"execute_write", "confirm_write", "cancel_write"}
OF_REPOSITORIES = {"run_repo_command", "seed_database", "prepare_for_repo",
                   "validate_schema_change"}
INTERFACE = (ROOT / "docs/reference/interface.md").read_text()
# The manual's table.
GROUPS = {name: set(re.findall(r"`(\w+)`", members)) for name, members in re.findall(
    r"^\| `(\w+)` \| (.*) \|$",
    INTERFACE.split("| Group | Tools |")[1].split("\n\n")[0],
    re.MULTILINE)}
ALL = set().union(*GROUPS.values())


@pytest.fixture
def writable(home):
    """A home with a source that allows writes. Nothing connects to it."""
    config = home.path / "config.json"
    config.write_text(json.dumps({
        "defaultProfile": "local", "profiles": [{"name": "local", "managedLocal": True}],
        "sources": [{"name": "staging", "allowWrites": True,
                     "url": "postgresql://app:secret@staging.invalid/app"}]}))
    home.env["PGSANDBOX_CONFIG"] = str(config)
    return home


def choosing(home, choice):
    return home.mcp(env={"PGSANDBOX_TOOLS": choice})


def listed(server):
    return {tool["name"]: tool for tool in server.request("tools/list")["result"]["tools"]}


def refusal(server, tool):
    error = server.request("tools/call", {"name": tool})["error"]
    assert error["code"] == -32602 and error["message"].startswith(f"{tool} is not offered: ")
    return error["message"]


def advice(server):
    """All that a model is told, with each prompt's optional arguments left out and given."""
    texts = [server.request("initialize", {})["result"]["instructions"],
             server.request("resources/read", {"uri": "pgsandbox://workflow"})
             ["result"]["contents"][0]["text"]]
    for prompt in server.request("prompts/list")["result"]["prompts"]:
        for optional in False, True:
            given = {a["name"]: "x" for a in prompt["arguments"] if a["required"] or optional}
            got = server.request("prompts/get", {"name": prompt["name"], "arguments": given})
            texts.append(got["result"]["messages"][0]["content"]["text"])
    return "\n".join(texts)


def tools_named(text):
    """Any word in snake case counts, so that a misspelt name does too."""
    return {word for word in re.findall(r"\b[a-z_]+\b", text) if "_" in word or word in ALL}


def test_the_groups_are_as_the_manual_says(writable):
    reference = (ROOT / "docs/reference/tools.md").read_text().split("\n## Other commands")[0]
    declared = re.findall(r"^### (\w+)\n\n.*\n\nGroup: (.*)\.$", reference, re.MULTILINE)
    assert len(declared) == reference.count("\n### ")
    assert {tool: set(re.findall(r"\w+", groups)) for tool, groups in declared} == {
        tool: {group for group in GROUPS if tool in GROUPS[group]} for tool in ALL}
    for choice, expected in [*GROUPS.items(), ("all", ALL), (None, ALL), (" , ", ALL)]:
        with choosing(writable, choice) as mcp:
            assert set(listed(mcp)) == expected, choice


def test_the_list_is_short_and_explains_each_input(writable):
    """Clients take 40 tools, and a model reads the list on every turn."""
    def size(tools):
        return len(json.dumps({"tools": list(tools.values())}, separators=(",", ":")))

    with writable.mcp() as every, choosing(writable, "core") as core, \
            writable.mcp(env={"PGSANDBOX_CONFIG": None}) as usual:
        assert size(listed(every)) <= 36_000 and size(listed(core)) <= 14_000
        assert len(listed(usual)) <= 40 and len(listed(core)) <= 13
        for server in every, core:
            schemas = [tool["inputSchema"] for tool in listed(server).values()]
            assert all(schema["properties"][key]["description"]
                       for schema in schemas for key in schema.get("required", []))
            described = {key for schema in schemas
                         for key, input in schema["properties"].items() if "description" in input}
            assert described >= {"databaseId", "name", "source", "migrated", "base", "params"}
        reference = (ROOT / "docs/reference/tools.md").read_text()
        for name, tool in listed(every).items():
            entry = reference.split(f"\n### {name}\n")[1].split("\n##")[0]
            assert set(tool["inputSchema"]["properties"]) == set(
                re.findall(r"^\| `(\w+)`", entry, re.MULTILINE))


def test_groups_and_tools_mix_and_keep_their_order(home):
    with choosing(home, " explain-query, CORE,,run_sql doctor\n") as few, home.mcp() as every:
        assert list(listed(few)) == [name for name in listed(every)
                                     if name in GROUPS["core"] | {"explain_query", "doctor"}]


@pytest.mark.parametrize("command", [("mcp",), ("serve", "--listen", "0")])
def test_an_unknown_name_stops_the_server(home, command):
    done = home.run(*command, env={"PGSANDBOX_TOOLS": "core,shema"})
    assert (done.returncode, done.stdout) == (1, "")
    assert 'PGSANDBOX_TOOLS: no group or tool is named "shema"' in done.stderr
    assert 'nearest is "schema"' in done.stderr
    assert set(re.findall(r"\w+", done.stderr.split("The groups are:")[1])) == {*GROUPS, "all"}
    assert list(home.path.iterdir()) == []


def test_a_tool_that_is_left_out_does_not_run(home):
    with choosing(home, "list_profiles") as mcp:
        message = refusal(mcp, "create_database")
        assert "PGSANDBOX_TOOLS" in message and "core" in message
        assert not home.state.exists()
        assert mcp.ok("list_profiles")["toolCount"] == 1


@pytest.mark.parametrize("choice", ["core", "nonsense"])
def test_the_command_line_has_every_tool(home, choice):
    found = home.envelope("list-profiles", env={"PGSANDBOX_TOOLS": choice})
    assert found["result"]["toolCount"] == len(ALL - WRITES)


def test_no_choice_offers_writes_without_a_source_that_allows_them(home):
    for choice, expected in (None, ALL - WRITES), ("writes", set()):
        with choosing(home, choice) as mcp:
            assert set(listed(mcp)) == expected
            for tool in WRITES:
                assert "allowWrites" in refusal(mcp, tool)
            assert not tools_named(advice(mcp)) & WRITES


@pytest.mark.slow
def test_advice_names_only_tools_that_are_offered(writable):
    def named(choice):
        with choosing(writable, choice) as mcp:
            found = tools_named(advice(mcp))
            assert found <= set(listed(mcp)), choice
        return found

    everything = named("all")
    assert everything >= GROUPS["core"] | GROUPS["migrations"] | WRITES
    assert named("core") == GROUPS["core"]
    for choice in [*GROUPS, *(",".join(ALL - {tool}) for tool in everything)]:
        named(choice)


def test_over_http_nothing_touches_a_repository_or_installs(home):
    with home.serve() as web:
        tools = listed(web)
        assert set(tools) == ALL - WRITES - OF_REPOSITORIES - {"ensure_postgres"}
        for tool in OF_REPOSITORIES:
            assert "--repo-root" in refusal(web, tool)
        assert "installed" in refusal(web, "ensure_postgres")
        inputs = set(tools["check_migration"]["inputSchema"]["properties"])
        assert {"sql", "downSql"} <= inputs and not inputs & {"command", "downCommand", "repoPath"}
        error = web.error("check_migration", templateName="t", repoPath=str(home.path),
                          command=["make"])
        assert "--repo-root" in error["message"] + error["hint"]
        told = advice(web)
        assert "check_migration" in tools_named(told) <= set(tools) and "repoPath" not in told


def test_a_repo_root_allows_repositories_but_no_installing(home, tmp_path):
    with home.serve("--repo-root", tmp_path) as web:
        tools = listed(web)
        assert set(tools) == ALL - WRITES - {"ensure_postgres"}
        assert "installed" in refusal(web, "ensure_postgres")
        assert "repoPath" in tools["check_migration"]["inputSchema"]["properties"]
        assert "repoPath" in advice(web)
        assert "sourceDatabaseUrl" not in tools["clone_database"]["inputSchema"]["properties"]


def test_the_choice_holds_over_http(home):
    with home.serve(PGSANDBOX_TOOLS="core,repo") as web:
        assert set(listed(web)) == GROUPS["core"] - OF_REPOSITORIES
        assert "PGSANDBOX_TOOLS" in refusal(web, "doctor")


def test_doctor_over_http_says_nothing_of_the_users_clients(home, server):
    home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.new_admin()
    (home.path / ".cursor").mkdir()
    (home.path / ".cursor/mcp.json").write_text(
        json.dumps({"mcpServers": {"pgsandbox": {"command": str(home.path / "private-place")}}}))
    assert "private-place" in home.run("doctor").stdout
    with home.serve() as web:
        result = web.ok("doctor")
        assert result["toolCount"] == len(listed(web))
    assert result["ok"] and "private-place" not in str(result) and ".cursor" not in str(result)
