"""A write to a source runs once, as it was shown, and only after a person has approved it."""
import contextlib
import json
import os
import pty
import select
import shutil
import signal
import stat
import subprocess
import sys

import pytest

from support.harness import BUILD, PROGRAM, TIMEOUT, Home, Server, check_stderr, query, wait_until

pytestmark = pytest.mark.halved

PASSWORD = "fixer-secret"
TOOLS = {"execute_write", "confirm_write", "cancel_write"}
RAISE = "UPDATE item SET price = price + 1 WHERE id <= 3"
YES = {"action": "accept", "content": {"approve": True}}
REFUSALS = [{"action": "decline"}, {"action": "cancel"}, {"action": "accept", "content": {}},
            {"action": "accept", "content": {"approve": False}}]


@pytest.fixture(scope="module")
def server():
    with Server() as server:
        server.sql(f"CREATE ROLE fixer LOGIN PASSWORD '{PASSWORD}'")
        server.sql("CREATE DATABASE shop OWNER fixer")
        yield server


class Shop(Home):
    """One database as three sources: staging, strict (terminal only) and frozen (no writes)."""

    def __init__(self, server):
        super().__init__()
        self.server, self.url = server, server.url("fixer", PASSWORD, "shop")
        self.env["PGSANDBOX_CONFIG"] = str(self.path / "config.json")
        self.configure()
        self.sql("""DROP SCHEMA IF EXISTS fixer CASCADE; CREATE SCHEMA fixer;
                    CREATE TABLE item (id serial PRIMARY KEY, price int CHECK (price >= 0),
                                       tags text[]);
                    INSERT INTO item (price) SELECT 0 FROM generate_series(1, 50); ANALYZE item""")

    def configure(self, writes=True, **staging):
        allowed = {"url": self.url, "allowWrites": writes}
        (self.path / "config.json").write_text(json.dumps({
            "defaultProfile": "main", "profiles": [{"name": "main", "adminUrl": self.server.url()}],
            "sources": {"staging": {**allowed, **staging}, "frozen": self.url,
                        "strict": {**allowed, "approval": "terminal"}}}))

    def sql(self, sql):
        return query(self.url, sql)

    def total(self):
        return self.sql("SELECT sum(price) FROM item")[0][0]

    def propose(self, sql=RAISE, source="staging", **arguments):
        return self.ok("execute_write", source=source, sql=sql, **arguments)["pendingId"]

    def answer(self, pending, typed="yes"):
        """The status of `approve`, run without the configuration, and what it showed."""
        master, slave = pty.openpty()
        shown = b""
        with self.start("approve", pending, stdin=slave, stdout=slave, stderr=slave,
                        env={"PGSANDBOX_CONFIG": None}) as process, \
                open(master, "r+b", buffering=0) as screen:
            os.close(slave)
            with contextlib.suppress(OSError):  # EIO is how a pty ends
                while select.select([screen], [], [], TIMEOUT)[0]:
                    shown += screen.read(65536)
                    if shown.endswith(b"discard it: "):
                        screen.write(typed.encode() + b"\n")
        check_stderr(shown.decode())
        return process.returncode, shown.decode().replace("\r\n", "\n")

    def approved(self, sql=RAISE, **arguments):
        pending = self.propose(sql, **arguments)
        assert self.answer(pending)[0] == 0
        return pending

    def refusal(self, pending):
        return self.error("confirm_write", pendingId=pending)["code"]

    def raw(self, verb, source=None, /, **body):
        """The error code that a worker gives a front that checks nothing; or None."""
        envelope = self.envelope(stdin=json.dumps({"verb": verb, "body": body, "source": source}),
                                 executable=BUILD / "tests/unit/raw_front")
        return None if envelope["ok"] else envelope["errors"][0]["code"]

    def file(self, pending):
        return self.state / "pending-writes" / f"{pending}.json"

    def age(self, pending, seconds):
        record = json.loads(self.file(pending).read_text())
        record["proposedAtEpoch"] -= seconds
        self.file(pending).write_text(json.dumps(record))

    def audit(self, pending):
        text = (self.state / "write-audit.jsonl").read_text()
        assert PASSWORD not in text
        return [line for line in map(json.loads, text.splitlines()) if line["pendingId"] == pending]

    def steps(self, pending):
        return [":".join(filter(None, map(line.get, ("event", "route", "reason", "code"))))
                for line in self.audit(pending)]

    def sleepers(self):
        return self.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")

    @contextlib.contextmanager
    def asking_client(self):
        with self.mcp(version=None) as mcp:
            mcp.request("initialize", {"protocolVersion": "2025-11-25",
                                       "capabilities": {"elicitation": {}},
                                       "clientInfo": {"name": "tests", "version": "0"}})
            yield mcp


@pytest.fixture
def shop(server):
    with Shop(server) as shop:
        yield shop


def listed(mcp):
    return {tool["name"] for tool in mcp.request("tools/list")["result"]["tools"]}


def test_the_tools_are_listed_only_with_allow_writes_and_listing_writes_nothing(shop):
    with shop.mcp() as mcp:
        assert TOOLS <= listed(mcp)
    with shop.mcp(env={"PGSANDBOX_CONFIG": None}) as mcp:
        assert not TOOLS & listed(mcp)
    shop.configure(writes=False)
    with shop.mcp() as mcp:
        assert not TOOLS & listed(mcp)
    assert not shop.state.exists()


def test_a_write_runs_once_after_approval_at_a_terminal(shop):
    sql = "UPDATE item SET price = $1, tags = $2 WHERE id <= 10"
    with shop.mcp() as mcp:
        proposal = mcp.ok("execute_write", source="staging", sql=sql, params=[2, ["a", 'b"']])
        pending = proposal["pendingId"]
        estimate = proposal["estimatedRows"]
        assert proposal["statement"] == sql and estimate in (9, 10)
        assert proposal["plan"][0]["Plan"]["Node Type"] == "ModifyTable"
        error = mcp.error("confirm_write", pendingId=pending)
        assert error["code"] == "approval_required" and proposal["approveCommand"] in error["hint"]
        for path in (shop.file(pending), shop.state / "write-audit.jsonl"):
            assert stat.S_IMODE(path.stat().st_mode) == 0o600 and PASSWORD not in path.read_text()

        status, shown = shop.answer(pending)
        assert status == 0 and shop.total() == 0
        for part in (sql, '"staging"', "shop on 127.0.0.1", "$1 = 2\n", f"rows: {estimate}."):
            assert part in shown
        done = mcp.ok("confirm_write", pendingId=pending)
    assert (done["committed"], done["rowsAffected"], done["approvedBy"]) == (True, 10, "terminal")
    assert shop.refusal(pending) == "write_not_found"
    assert shop.total() == 20 and shop.sql("SELECT tags FROM item WHERE id = 1") == [(["a", 'b"'],)]
    assert shop.steps(pending) == ["proposed", "refused:approval_required", "approved:terminal",
                                   "started", "done"]
    assert shop.audit(pending)[0]["statement"] == sql


def test_proposing_estimates_and_changes_nothing(shop):
    with shop.mcp() as mcp:
        for sql, rows in {
            "INSERT INTO item (price) VALUES (1), (2);": 2,
            "DELETE FROM item WHERE id > (SELECT 0) AND false": 0,
            "WITH gone AS (DELETE FROM item RETURNING id) SELECT count(*) FROM gone": 50,
            "SELECT nextval('item_id_seq')": None,
            "DROP TABLE item": None,
            "REFRESH MATERIALIZED VIEW CONCURRENTLY totals": None,
            "DO $$BEGIN PERFORM nextval('item_id_seq'); END$$": None,
        }.items():
            proposal = mcp.ok("execute_write", source="staging", sql=sql)
            assert proposal["estimatedRows"] == rows and proposal["estimateNote"], sql
    assert shop.sql("SELECT count(*), (SELECT last_value FROM item_id_seq) FROM item") == [(50, 50)]


def test_what_cannot_be_a_write_is_refused(shop):
    with shop.mcp() as mcp:
        for sql, code in {
            f"{RAISE}; {RAISE}": "single_statement_required",
            "-- nothing": "single_statement_required",
            RAISE + " \\gset": "psql_command_unsupported",
            "COMMIT": "invalid_arguments",
            "SET ROLE postgres": "invalid_arguments",
            "VACUUM item": "invalid_arguments",
            "CREATE UNIQUE INDEX CONCURRENTLY ON item (id)": "invalid_arguments",
            "REINDEX (CONCURRENTLY) TABLE item": "invalid_arguments",
            "ALTER TABLE item DETACH PARTITION old CONCURRENTLY": "invalid_arguments",
            "EXPLAIN ANALYZE " + RAISE: "invalid_arguments",
            "COPY item FROM stdin": "invalid_arguments",
            "DELETE FROM item WHERE id = $1": "invalid_arguments",
            RAISE + " " * 65536: "invalid_arguments",
            "ALTER TABLE item ADD": "syntax_error",
            "DELETE FROM missing": "undefined_table",
            "DELETE FROM pg_class": "permission_denied",
        }.items():
            assert mcp.error("execute_write", source="staging", sql=sql)["code"] == code, sql[:80]
        assert mcp.error("execute_write", source="frozen", sql=RAISE)["code"] == \
            "writes_not_allowed"
        assert mcp.error("run_sql", source="staging", sql=RAISE)["code"] == "readonly_violation"
        assert mcp.error("cancel_write", pendingId="../../config")["code"] == "write_not_found"
    assert not list(shop.state.glob("pending-writes/*.json")) and shop.total() == 0


def test_nobody_is_asked_about_a_source_that_cannot_be_written(shop):
    shop.configure(url=shop.url + "?options=-cdefault_transaction_read_only%3Don")
    error = shop.error("execute_write", source="staging", sql=RAISE)
    assert error["code"] == "readonly_violation"
    assert "default_transaction_read_only" in error["message"]


def test_no_argument_flag_or_pipe_approves(shop):
    pending = shop.propose()
    for extra in ({"elicited": True}, {"approved": True}, {"sql": "DELETE FROM item"}):
        assert shop.error("confirm_write", pendingId=pending, **extra)["code"] == \
            "invalid_arguments"
    piped = shop.run("approve", pending, stdin="yes\n")
    assert piped.returncode == 1 and "needs a terminal" in piped.stderr
    assert shop.answer(pending, "y")[0] == 1
    assert shop.refusal(pending) == "approval_required" and shop.total() == 0


def test_the_sql_worker_only_reads_whatever_the_front_sends(shop):
    assert shop.raw("run_sql", "staging", sql="TABLE item", readonly=False) is None
    for verb in ("run_sql", "migrate", "baseline_start"):
        assert shop.raw(verb, "staging", sql=RAISE) == "readonly_violation"
    assert shop.raw("run_sql", "staging", sql=f"WITH w AS ({RAISE}) SELECT", readonly=False) == \
        "readonly_violation"
    assert shop.raw("write", "staging", source="staging", sql=RAISE) == "worker_failed"
    assert shop.total() == 0


def test_the_admin_worker_wants_approval_whatever_the_front_sends(shop):
    pending, strict = shop.propose(), shop.propose(source="strict")
    assert shop.raw("propose_write", source="frozen", sql=RAISE, estimateNote="none") == \
        "writes_not_allowed"
    assert shop.raw("approve_write", pendingId=strict) == "approval_required"
    assert shop.raw("run_write", pendingId=pending, worker=0) == "approval_required"
    assert shop.raw("run_write", pendingId=strict, worker=0, elicited=True) == "approval_required"
    assert shop.total() == 0
    # The control, which SECURITY.md admits: a front can claim that the client has approved.
    assert shop.raw("run_write", pendingId=pending, worker=0, elicited=True) is None
    assert shop.total() == 3


def test_a_repository_command_cannot_approve_even_with_a_terminal_of_its_own(shop, tmp_path):
    pending = shop.propose()
    shutil.copy(PROGRAM, tmp_path)
    (tmp_path / "approve.py").write_text(
        "import os, pty, subprocess, sys\n"
        "master, slave = pty.openpty()\n"
        "os.write(master, b'yes\\n')\n"
        "done = subprocess.run(['./pgsandbox', 'approve', sys.argv[1]], stdin=slave, stdout=slave,"
        " env={'PGSANDBOX_HOME': sys.argv[2]})\n"
        "print('status', done.returncode)\n")
    command = [sys.executable, "approve.py", pending, str(shop.state)]
    with shop.sandbox() as sandbox:
        ran = sandbox.ok("run_repo_command", repoPath=str(tmp_path), command=command)
    wrapped = shop.run("with-database", "--", *command, cwd=tmp_path)
    for out, err in ((ran["stdout"], ran["stderr"]), (wrapped.stdout, wrapped.stderr)):
        assert "status 1" in out and "state" in err, out + err
    assert shop.refusal(pending) == "approval_required"
    # As the user's own program it succeeds, which SECURITY.md admits.
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "status 0\n"


def test_a_discarded_write_is_gone(shop):
    cancelled, declined = shop.approved(), shop.propose()
    assert shop.ok("cancel_write", pendingId=cancelled)["cancelled"]
    assert shop.answer(declined, "no")[0] == 1
    assert [shop.refusal(cancelled), shop.refusal(declined)] == ["write_not_found"] * 2
    assert shop.steps(cancelled)[-1] == "cancelled"
    assert shop.steps(declined)[-1] == "refused:declined_at_terminal"


def test_a_write_expires_after_ten_minutes(shop):
    late, timely, forgotten = shop.approved(), shop.approved(), shop.propose()
    shop.age(late, 600)
    shop.age(timely, 500)
    shop.age(forgotten, 600)
    assert shop.refusal(late) == "write_expired"
    assert shop.ok("confirm_write", pendingId=timely)["rowsAffected"] == shop.total() == 3
    shop.propose()
    assert not shop.file(forgotten).exists()
    assert shop.steps(late)[-1] == shop.steps(forgotten)[-1] == "expired"


@pytest.mark.parametrize("change", [{"approved": "true"}, {"approved": 1}, {"statement": None}])
def test_a_damaged_record_approves_nothing(shop, change):
    pending = shop.propose()
    shop.file(pending).write_text(json.dumps(json.loads(shop.file(pending).read_text()) | change))
    error = shop.error("confirm_write", pendingId=pending)
    assert "is damaged" in error["message"] and shop.total() == 0


def test_pending_writes_are_bounded(shop):
    pending = shop.propose()
    for number in range(99):
        other = f"{number:08}{pending[8:]}"
        shop.file(other).write_text(shop.file(pending).read_text().replace(pending, other))
    assert shop.error("execute_write", source="staging", sql=RAISE)["code"] == \
        "too_many_pending_writes"
    shop.ok("cancel_write", pendingId=pending)
    shop.propose()


def test_a_reconfigured_source_inherits_nothing(shop):
    pending = shop.approved()
    shop.configure(url=shop.server.url("fixer", PASSWORD, "postgres"))
    assert shop.refusal(pending) == "source_changed"
    shop.configure(writes=False)
    assert shop.refusal(pending) == "writes_not_allowed"
    shop.configure(url=shop.server.url("fixer", "wrong", "shop"))
    assert shop.refusal(pending) == "postgres_auth_failed" and shop.total() == 0
    shop.configure()
    assert shop.ok("confirm_write", pendingId=pending)["rowsAffected"] == 3


def test_of_concurrent_confirmations_one_runs(shop):
    pending = shop.approved()
    with shop.mcp() as first, shop.mcp() as second:
        calls = [(mcp, mcp.begin("confirm_write", pendingId=pending))
                 for mcp in (first, second) * 3]
        envelopes = [mcp.finish(call) for mcp, call in calls]
    assert sorted(e["errors"][0]["code"] if e["errors"] else "" for e in envelopes) == \
        [""] + ["write_not_found"] * 5
    assert shop.total() == 3


def test_without_an_audit_nothing_runs(shop):
    pending, audit = shop.approved(), shop.state / "write-audit.jsonl"
    audit.unlink()
    audit.mkdir()
    assert shop.refusal(pending) == "state_unavailable" and shop.total() == 0
    audit.rmdir()
    assert shop.ok("confirm_write", pendingId=pending)["rowsAffected"] == 3


def test_a_step_that_cannot_be_stored_is_tried_and_audited_once(shop):
    earlier, folder = shop.propose(), shop.state / "pending-writes"
    folder.chmod(0o500)
    try:
        assert shop.error("execute_write", source="staging", sql=RAISE)["code"] == \
            "state_unavailable"
        assert shop.answer(earlier)[0] == 1
    finally:
        folder.chmod(0o700)
    lines = (shop.state / "write-audit.jsonl").read_text().splitlines()
    (failed,) = {json.loads(line)["pendingId"] for line in lines} - {earlier}
    assert shop.steps(failed) == ["proposed", "refused:state_unavailable"]
    assert shop.steps(earlier) == ["proposed", "approved:terminal", "refused:state_unavailable"]
    assert shop.refusal(earlier) == "approval_required"


def test_a_running_server_follows_its_state_directory_when_that_is_replaced(shop):
    with shop.mcp() as mcp:
        first = mcp.ok("execute_write", source="staging", sql=RAISE)["pendingId"]
        moved = shop.state.rename(shop.path / "moved")
        second = mcp.ok("execute_write", source="staging", sql=RAISE)["pendingId"]
    assert shop.steps(second) == ["proposed"] and shop.steps(first) == []
    assert second not in (moved / "write-audit.jsonl").read_text()


def test_the_audit_keeps_no_password(shop):
    for sql, params in (("ALTER ROLE fixer PASSWORD 'hunter2'", []),
                        ("UPDATE item SET tags = $1", [["postgres://u:hunter2@h/d"]])):
        (line,) = shop.audit(shop.propose(sql, params=params))
        assert line["valuesWithheld"] and "hunter2" not in json.dumps(line)
        assert line["statement"] == sql.split("'")[0].split("$")[0]


def test_a_statement_cannot_disguise_itself(shop):
    pending = shop.propose("DELETE FROM item -- \x1b[2K\u202e\u200b\rWHERE tags[1] = $1",
                           params=["é\u2066\n"])
    shown = shop.answer(pending, "")[1]
    assert "  1 | DELETE FROM item -- <U+001B>[2K<U+202E><U+200B><U+000D>\n  2 | WHERE" in shown
    assert '$1 = "é<U+2066>\\n"\n' in shown


def test_a_person_sees_plain_line_ends_and_the_real_address(shop):
    shop.configure(url=shop.url.replace("127.0.0.1", "localhost") + "?hostaddr=127.0.0.1")
    shown = shop.answer(shop.propose("DELETE\r\n\r\nFROM item\r\n"), "")[1]
    assert "  1 | DELETE\n  2 | \n  3 | FROM item\n\n" in shown
    assert "shop on localhost (127.0.0.1):" in shown


def test_outcomes_are_truthful(shop):
    def confirm(sql):
        return shop.call("confirm_write", pendingId=shop.approved(sql))

    assert confirm("CREATE TABLE line (item int REFERENCES item DEFERRABLE INITIALLY DEFERRED)")[
        "result"]["rowsAffected"] is None
    assert confirm(f"WITH w AS ({RAISE} RETURNING id) SELECT count(*) FROM w")[
        "result"]["rowsAffected"] is None
    for sql, sqlstate in (("INSERT INTO line VALUES (999)", "23503"),
                          (f"DO $$BEGIN {RAISE}; COMMIT; END$$", "2D000")):
        (error,) = confirm(sql)["errors"]
        assert (error["sqlstate"], error["committed"]) == (sqlstate, False)
    assert shop.total() == 3 and shop.sql("SELECT * FROM line") == []


def test_parameters_arrive_as_they_were_shown(shop):
    shop.sql("CREATE TABLE kept (n numeric, j jsonb); CREATE PROCEDURE keep(numeric, jsonb)"
             " LANGUAGE sql AS 'INSERT INTO kept VALUES ($1, $2)'")
    pending = shop.propose("CALL keep($1, $2)", params=[10 ** 30 + 1, {"a": [None, "/* é"]}])
    assert f"$1 = {10 ** 30 + 1}\n" in shop.answer(pending)[1]
    assert shop.ok("confirm_write", pendingId=pending)["commandTag"] == "CALL"
    assert shop.sql("SELECT * FROM kept") == [(10 ** 30 + 1, {"a": [None, "/* é"]})]
    assert shop.error("execute_write", source="staging", sql="CALL keep(1, $1)",
                      params=["1\0 2"])["code"] == "invalid_arguments"


def test_a_write_over_http(shop):
    with shop.serve() as web:
        pending = web.call("execute_write", source="staging", sql=RAISE)["result"]["pendingId"]
        assert web.call("confirm_write", pendingId=pending)["errors"][0]["code"] == \
            "approval_required"
        assert shop.answer(pending)[0] == 0
        assert web.call("confirm_write", pendingId=pending)["result"]["rowsAffected"] == 3
    assert [line["overHttp"] for line in shop.audit(pending)] == [True, True, False, True, True]


STUBBORN = f"""DO $$BEGIN {RAISE};
    LOOP BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN END; END LOOP; END$$"""


def test_a_write_that_ignores_its_timeout_is_ended(shop):
    pending = shop.approved(STUBBORN, timeoutSeconds=1)
    assert shop.refusal(pending) == "statement_timeout"
    wait_until(lambda: not shop.sleepers(), "the backend has gone")
    assert shop.total() == 0 and shop.steps(pending)[-1] == "failed:statement_timeout"


@pytest.mark.parametrize("code", ["cancelled", "worker_failed"])
def test_an_interrupted_write_is_rolled_back(shop, code):
    pending = shop.approved(STUBBORN)
    with shop.mcp() as mcp:
        call = mcp.begin("confirm_write", pendingId=pending)
        wait_until(shop.sleepers, "the statement runs")
        if code == "cancelled":
            mcp.cancel(call)
        else:
            os.kill(*mcp.workers("pgsb-sql"), signal.SIGKILL)
            (error,) = mcp.finish(call)["errors"]
            assert (error["code"], error["committed"]) == (code, False)
        wait_until(lambda: shop.steps(pending)[-1] == f"failed:{code}", "the audit has the end")
        wait_until(lambda: not shop.sleepers(), "the backend has gone")
    assert shop.total() == 0


def test_killing_the_server_rolls_its_write_back(shop):
    pending = shop.approved(STUBBORN)
    with shop.mcp() as mcp:
        mcp.begin("confirm_write", pendingId=pending)
        wait_until(shop.sleepers, "the statement runs")
        os.killpg(mcp.process.pid, signal.SIGKILL)
        wait_until(lambda: not shop.sleepers(), "the backend has gone")
        wait_until(lambda: shop.steps(pending)[-1].startswith("failed"), "the audit has the end")
    assert shop.total() == 0 and shop.refusal(pending) == "write_not_found"


def test_a_connection_lost_at_the_commit_is_an_unknown_outcome(shop):
    # A cursor that is held runs its query during the commit.
    pending = shop.approved(
        "DO $$BEGIN EXECUTE 'DECLARE c CURSOR WITH HOLD FOR SELECT pg_sleep(60)'; END$$")
    with shop.mcp() as mcp:
        call = mcp.begin("confirm_write", pendingId=pending)
        ((pid,),) = wait_until(shop.sleepers, "the commit runs")
        shop.sql(f"SELECT pg_terminate_backend({pid})")
        (error,) = mcp.finish(call)["errors"]
    assert error["code"] == "write_outcome_unknown" and "committed" not in error
    assert shop.steps(pending)[-1] == "unknown:write_outcome_unknown"


def test_elicitation_by_request(shop):
    pending = shop.propose()
    with shop.asking_client() as mcp:
        for answer in (*REFUSALS, YES):
            assert shop.total() == 0
            call = mcp.begin("confirm_write", pendingId=pending)
            question = mcp.next_message()
            assert RAISE in question["params"]["message"]
            mcp.send({"jsonrpc": "2.0", "id": question["id"], "result": answer})
            envelope = mcp.finish(call)
            assert answer == YES or envelope["errors"][0]["code"] == "approval_required"
    assert envelope["result"]["approvedBy"] == "elicitation" and shop.total() == 3
    assert shop.steps(pending) == ["proposed", *["refused:declined_in_client"] * len(REFUSALS),
                                   "approved:elicitation", "started", "done"]


def test_a_question_that_is_withdrawn_was_not_declined(shop):
    pending = shop.propose()
    with shop.asking_client() as mcp:
        call = mcp.begin("confirm_write", pendingId=pending)
        question = mcp.next_message()
        mcp.cancel(call)
        assert mcp.next_message()["params"] == {"requestId": question["id"]}
        mcp.send({"jsonrpc": "2.0", "id": question["id"], "result": YES})
    assert shop.steps(pending) == ["proposed", "refused:approval_required"] and shop.total() == 0


def test_elicitation_by_retry(shop):
    pending, other = shop.propose(), shop.propose()

    def confirm(pending, asked=None, answer=None):
        params = {"name": "confirm_write", "arguments": {"pendingId": pending}, "_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}}}
        if asked:
            params.update(requestState=asked["requestState"],
                          inputResponses=dict.fromkeys(asked["inputRequests"], answer))
        return mcp.request("tools/call", params)["result"]

    with shop.mcp(version=None) as mcp:
        assert confirm(other, confirm(pending), YES)["resultType"] == "input_required"
        for answer in REFUSALS:
            assert "approval_required" in confirm(pending, confirm(pending), answer)[
                "content"][0]["text"]
        assert shop.total() == 0
        assert not confirm(pending, confirm(pending), YES)["isError"]
    assert shop.total() == 3 and shop.steps(other) == ["proposed"]


def test_elicitation_through_a_server(shop):
    first, second = shop.propose(), shop.propose()
    with shop.serve() as web:
        shop.env.update(PGSANDBOX_URL=web.url, PGSANDBOX_TOKEN=web.token)
        assert shop.refusal(first) == "approval_required"
        with shop.asking_client() as mcp:
            for answer in {"error": {"code": -1}}, {"result": REFUSALS[2]}, {"result": YES}:
                assert shop.total() == 0
                call = mcp.begin("confirm_write", pendingId=first)
                question = mcp.next_message()
                assert RAISE in question["params"]["message"]
                mcp.send({"jsonrpc": "2.0", "id": question["id"], **answer})
                envelope = mcp.finish(call)
            assert envelope["result"]["approvedBy"] == "elicitation"
            params = {"name": "confirm_write", "arguments": {"pendingId": second}, "_meta": {
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}}}
            asked = mcp.request("tools/call", params)["result"]
            params.update(requestState=asked["requestState"], inputResponses={"approval": YES})
            assert not mcp.request("tools/call", params)["result"]["isError"]
    assert shop.total() == 6
    assert shop.steps(first) == ["proposed", *["refused:approval_required"] * 2,
                                 "refused:declined_in_client", "approved:elicitation", "started",
                                 "done"]


def test_a_terminal_only_source_is_never_asked_about(shop):
    pending = shop.propose(source="strict")
    with shop.asking_client() as mcp:
        assert mcp.error("confirm_write", pendingId=pending)["code"] == "approval_required"
        assert shop.answer(pending)[0] == 0
        assert mcp.ok("confirm_write", pendingId=pending)["approvedBy"] == "terminal"
        assert not mcp.unclaimed
