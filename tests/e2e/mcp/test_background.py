"""Calls with `background`, and wait_operation."""
import contextlib
import json
import signal

import psycopg2
import pytest

from support.harness import TIMEOUT, Home, on_terminal, wait_until
from support.https_server import Https
from support.tokens import holder
from support.web import RUNNING_CALLS, envelope_of, modern, sleepers, tool_call

AT_GATE = "SELECT pg_advisory_xact_lock_shared(1)"
UNFINISHED = "BEGIN; DELETE FROM item; SELECT pg_sleep(600); COMMIT"
WATCHERS = 32


@pytest.fixture(scope="module")
def mcp(shared_home):
    with shared_home.mcp() as made:
        yield made


@pytest.fixture(scope="module")
def box(mcp):
    with mcp.sandbox() as made:
        made.sql("CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1)")
        yield made


@contextlib.contextmanager
def closed_gate(box):
    """Holds up every AT_GATE until the block ends."""
    with contextlib.closing(psycopg2.connect(box.url())) as connection:
        connection.cursor().execute("SELECT pg_advisory_lock(1)")
        yield


def start(client, tool, **arguments):
    return client.ok(tool, background=True, **arguments)["operationId"]


def start_sql(client, box, sql, **arguments):
    return start(client, "run_sql", databaseId=box.id, sql=sql, **arguments)


def wait(client, operation, **arguments):
    return client.call("wait_operation", operationId=operation, **arguments)


def code(envelope):
    return envelope["errors"][0]["code"]


def timeless(envelope):
    envelope.get("result", {}).pop("elapsedMs", None)
    return envelope


def test_a_wait_gives_progress_and_then_what_the_call_would_have(mcp, box):
    sql = f"""SELECT $1::numeric AS n, '{{"a": 1, "a": 1.10}}'::json FROM ({AT_GATE}) g"""
    inputs = {"sql": sql, "params": [10**30], "rowLimit": 10**9}
    failing = f"{AT_GATE}; INSERT INTO item VALUES (1)"
    with closed_gate(box):
        good, bad = start_sql(mcp, box, **inputs), start_sql(mcp, box, failing)
        early = wait(mcp, good, waitSeconds=0)
        assert early["ok"] and "That is no failure" in early["summary"]
        assert timeless(early)["result"] == {"operationId": good, "tool": "run_sql",
                                             "running": True, "progress": None}
        given_up = mcp.begin("wait_operation", operationId=good)
        waiting = mcp.begin("wait_operation", operationId=good)
        assert wait(mcp, good, waitSeconds=0)["result"]["running"]
        mcp.cancel(given_up)
        mcp.request("ping")
    done = mcp.finish(waiting)
    assert done == wait(mcp, good) and given_up not in mcp.unclaimed
    assert timeless(done) == timeless(box.call("run_sql", **inputs)) and done["warnings"]
    assert done["result"]["rows"][0]["n"] == str(10**30)
    assert wait(mcp, bad) == box.call("run_sql", sql=failing)
    assert code(wait(mcp, bad)) == "constraint_violation"


def test_a_failed_command_keeps_its_output(mcp, box, tmp_path):
    (tmp_path / "fail.sh").write_text("#!/bin/sh\necho why; exit 3\n")
    (tmp_path / "fail.sh").chmod(0o755)
    inputs = {"databaseId": box.id, "repoPath": str(tmp_path), "command": ["./fail.sh"]}
    failed = wait(mcp, start(mcp, "run_repo_command", **inputs))
    assert code(failed) == "repo_command_failed" and failed["result"]["stdout"] == "why\n"
    assert timeless(failed) == timeless(mcp.call("run_repo_command", **inputs))


def test_bad_inputs_fail_at_once(mcp, box):
    for tool, inputs in (("run_sql", {"databaseId": box.id}), ("clone_database", {"sorce": "a"}),
                         ("check_migration", {"sql": "SELECT 1"})):
        refused = mcp.call(tool, background=True, **inputs)
        assert code(refused) == "invalid_arguments" and refused == mcp.call(tool, **inputs)
    for tool, value in ("run_sql", "perhaps"), ("extend_ttl", True):
        inputs = {"sql": "SELECT 1"} if tool == "run_sql" else {}
        assert "background" in box.error(tool, background=value, **inputs)["message"]
    assert box.value("SELECT 1", background="false") == 1
    for unknown in "x", "0" * 32:
        assert code(wait(mcp, unknown, cancel=True)) == "operation_not_found"


def test_the_long_tools_offer_it_where_there_is_a_way_to_wait(shared_home, mcp, box):
    def offering(server):
        return {tool["name"] for tool in server.request("tools/list")["result"]["tools"]
                if "background" in tool["inputSchema"]["properties"]}

    assert offering(mcp) >= {
        "create_database", "run_sql", "run_repo_command", "seed_database", "generate_rows",
        "validate_schema_change", "check_migration", "clone_database", "fork_database",
        "reset_database", "create_template_from_sandbox", "create_sandbox_from_template",
        "cleanup_expired", "ensure_postgres"}
    inputs = {"databaseId": box.id, "sql": "DELETE FROM item", "background": True}
    with shared_home.mcp(env={"PGSANDBOX_TOOLS": "run_sql"}) as narrow:
        assert not offering(narrow)
        assert "needs wait_operation" in narrow.error("run_sql", **inputs)["message"]
    assert "this process ends" in shared_home.error("run_sql", **inputs)["message"]
    assert box.value("SELECT id FROM item") == 1


def test_cancel_stops_the_work(shared_home, mcp, box):
    operation = start_sql(mcp, box, UNFINISHED)
    wait_until(lambda: sleepers(shared_home, box), "the query runs")
    assert code(wait(mcp, operation, cancel=True)) == "cancelled"
    assert not sleepers(shared_home, box) and box.value("SELECT id FROM item") == 1


def test_waits_leave_room_for_other_calls(mcp, box):
    with closed_gate(box):
        operation = start_sql(mcp, box, AT_GATE)
        waits = [mcp.begin("wait_operation", operationId=operation, waitSeconds=600)
                 for _ in range(RUNNING_CALLS + 6)]
        for _ in waits[WATCHERS:]:
            reply = mcp.next_message()
            waits.remove(reply["id"])
            assert envelope_of(reply)["result"]["running"]
            assert "ended early" in envelope_of(reply)["warnings"][0]
        assert box.value("SELECT 1") == 1
    assert all("rows" in mcp.finish(request)["result"] for request in waits)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("ending", ["stdin", "stdio signal", "serve signal"])
def test_an_operation_is_cancelled_when_the_server_ends(shared_home, mcp, box, ending):
    with shared_home.serve() if ending == "serve signal" else shared_home.mcp() as server:
        operation = start_sql(server, box, UNFINISHED, timeoutSeconds=600)
        wait_until(lambda: sleepers(shared_home, box), "the query runs")
        if ending == "stdin":
            server.process.stdin.close()
        else:
            server.process.send_signal(signal.SIGTERM)
        server.process.wait(TIMEOUT)
    wait_until(lambda: not sleepers(shared_home, box), "the query has ended")
    assert box.value("SELECT id FROM item") == 1
    assert code(wait(mcp, operation)) == "operation_not_found"


def test_over_http_it_outlives_its_connection_and_counts_once(shared_home, box):
    def modern_call(tool, **arguments):
        return envelope_of(web.post(*modern(tool_call(tool, **arguments))).json())

    with shared_home.serve(PGSANDBOX_LOG="info") as web:
        inputs = {"databaseId": box.id, "sql": f"{AT_GATE}; SELECT 1 / 0", "background": True}
        with closed_gate(box):
            new = modern_call("run_sql", **inputs)["result"]["operationId"]
            session = web.session()
            old = envelope_of(web.post(tool_call("run_sql", **inputs), session).json())
            web.send("DELETE", "/mcp", None, session)
            web.begin("POST", "/mcp", *modern(tool_call("wait_operation", operationId=new))).close()
            assert wait(web, new, waitSeconds=0)["result"]["running"]
            assert 'tool="run_sql"' not in web.get("/metrics").text
        failed = wait(web, new)
        assert failed["errors"][0]["sqlstate"] == "22012"
        assert modern_call("wait_operation", operationId=old["result"]["operationId"]) == failed
        metrics = web.get("/metrics").text
        assert 'tool_calls_total{tool="run_sql"} 2\n' in metrics
        assert f'tool_errors_total{{tool="run_sql",code="{code(failed)}"}} 2\n' in metrics
        assert metrics.count(f'code="{code(failed)}"') == 1
        logged = [entry for entry in map(json.loads, web.errors().splitlines())
                  if entry.get("tool") == "run_sql"]
        assert [(entry["outcome"], entry["databaseId"]) for entry in logged] == [
            (code(failed), box.id)] * 2


def test_an_operation_runs_as_its_caller_and_exists_for_no_other(shared_home, box):
    with shared_home.serve() as web:
        ann, bob = holder(shared_home, web), holder(shared_home, web)
        with ann.sandbox() as own:
            with closed_gate(own):
                operation = start_sql(ann, own, AT_GATE)
                for other in bob, web:
                    assert wait(other, operation, cancel=True) == wait(other, "0" * 32)
            assert wait(ann, operation)["result"]["returnedRowCount"] == 1
            assert code(wait(bob, operation)) == "operation_not_found"
        refused = ann.call("run_sql", databaseId=box.id, sql="SELECT 1", background=True)
        if refused["ok"]:  # on a busy machine, the refusal comes too late for the first answer
            refused = wait(ann, refused["result"]["operationId"])
        assert code(refused) == "database_not_found"


def test_the_shell_can_use_a_server(shared_home, box):
    with shared_home.serve() as web, Home(PGSANDBOX_URL=web.url, PGSANDBOX_TOKEN=web.token) as far:
        with closed_gate(box):
            operation = start_sql(far, box, f"{AT_GATE}; SELECT 1 / 0")
        done = far.run("wait-operation", "--operation-id", operation)
        assert done.returncode == 1 and json.loads(done.stdout) == wait(web, operation)
        assert "operationId" in str(on_terminal(far, "list-databases", "--background"))


@pytest.mark.slow
def test_a_copy_reports_progress_and_telemetry_hears_of_it_once(shared_home, box, tmp_path):
    with Https() as collector, shared_home.mcp(env={
            "PGSANDBOX_TELEMETRY_URL": collector.url + "/capture", "PGSANDBOX_TELEMETRY_KEY": "k",
            "SSL_CERT_FILE": collector.certificate, "XDG_CONFIG_HOME": tmp_path}) as mcp:
        with contextlib.closing(psycopg2.connect(box.url())) as connection:
            connection.cursor().execute("LOCK item")
            operation = start(mcp, "clone_database", sourceDatabaseUrl=box.url())
            late = wait(mcp, operation, waitSeconds=2)["result"]
            assert late["running"] and late["elapsedMs"] >= 2000 and late["progress"]
        copy = wait(mcp, operation)["result"]["databaseId"]
        assert mcp.ok("run_sql", databaseId=copy, sql="TABLE item")["rows"] == [{"id": 1}]
        mcp.ok("delete_database", databaseId=copy)
        tools = []
        while "delete_database" not in tools:
            tools.append(collector.next_event()["properties"].get("tool"))
        assert tools.count("clone_database") == 1
