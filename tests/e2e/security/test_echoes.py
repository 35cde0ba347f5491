"""A connection string that is put in the wrong input comes back without its password."""
import json

import pytest

SECRET = "hunter2"
MISPLACED = [f"postgresql://u:my {SECRET}@h/x", f"postgis://u:12 a/{SECRET}@h/x",
             f"postgresql://u:{SECRET * 40}@h/x", f"host=h password={SECRET}",
             f"host=h password = 'my {SECRET}' user=u", f"Host=h;Password=my {SECRET};Database=d"]
# These would connect to it, install something, or keep it as the label that it was given as.
NOT_TRIED = {"sourceDatabaseUrl", "ensure_postgres", "nameHint", "owner", "notes", "createdBy",
             "key"}


@pytest.mark.sampled(2)
@pytest.mark.parametrize("text", MISPLACED)
def test_no_input_of_any_tool_is_repeated_in_an_error_or_a_log(shared_home, text):
    refusals = 0
    with shared_home.mcp(env={"PGSANDBOX_LOG": "debug", "PGSANDBOX_TOOLS": "all"}) as mcp:
        for tool in mcp.request("tools/list")["result"]["tools"]:
            schema = tool["inputSchema"]
            required = {key: "x" for key in schema.get("required", [])}
            for key, kind in [*schema["properties"].items(), (text, {})]:
                if {key, tool["name"]} & NOT_TRIED:
                    continue
                value = [text] if kind.get("type") == "array" else text
                answer = mcp.call(tool["name"], **{**required, key: value})
                refusals += not answer["ok"]
                assert answer["ok"] or SECRET not in json.dumps(answer), (tool["name"], key, answer)
        for method, params in [("tools/call", {"name": text}), ("prompts/get", {"name": text}),
                               ("resources/read", {"uri": text}), (text, {})]:
            assert SECRET not in json.dumps(mcp.request(method, params)["error"]), method
        mcp.stderr.seek(0)
        log = mcp.stderr.read().decode()
    assert refusals > 100 and "tool_call" in log and SECRET not in log


@pytest.mark.sampled(2)
@pytest.mark.parametrize("text", MISPLACED)
def test_no_argument_is_repeated_by_the_shell_commands(shared_home, text, tmp_path):
    for args in [(text,), ("list-databases", text), ("list-databases", f"--{text}"),
                 ("list-databases", "--profile", text), ("tool", text), ("help", text),
                 ("list-tables", "--source", text), ("list-tables", "--database-id", text),
                 ("doctor", "--profile", text), ("run-sql", "--sql-file", text),
                 ("with-database", "--profile", text, "--", "true"),
                 ("with-database", "--result-format", "json", "--profile", text, "--", "true")]:
        done = shared_home.run(*args, cwd=tmp_path)
        assert done.returncode != 0 and SECRET not in done.stdout + done.stderr, args
    done = shared_home.run("list-databases", env={"PGSANDBOX_CONFIG": text})
    assert done.returncode != 0 and SECRET not in done.stdout + done.stderr


@pytest.mark.sampled(2)
@pytest.mark.parametrize("text", [f"user=u password = {SECRET}", f"u:{SECRET}@h/x",
                                  f"u/{SECRET}@h", f"h:5432:d:u:{SECRET}"])
def test_an_unknown_name_is_repeated_only_if_it_looks_like_one(shared_home, mcp, db, text):
    for tool, key, others in [
            *(("list_tables", key, {}) for key in ("source", "databaseId", "databaseName", text)),
            ("list_databases", "profile", {}), ("list_databases", "postgresVersion", {}),
            ("create_sandbox_from_template", "templateName", {}),
            ("describe_table", "table", {"databaseId": db.id}),
            ("describe_table", "schema", {"databaseId": db.id, "table": "t"})]:
        answer = mcp.call(tool, **others, **{key: text})
        assert not answer["ok"] and SECRET not in json.dumps(answer), answer
    for args in [(text,), ("list-databases", text), ("list-databases", f"--{text}"),
                 ("list-databases", "--profile", text), ("doctor", "--profile", text),
                 ("create-database", "--extension", text)]:
        done = shared_home.run(*args)
        assert done.returncode != 0 and SECRET not in done.stdout + done.stderr, args
    assert '"prod-eu.2"' in mcp.error("list_databases", profile="prod-eu.2")["message"]
