"""Runs cases.migration, and compares what check_migration says with each."""
import contextlib
import dataclasses
import uuid
from collections import Counter
from pathlib import Path

from cases.migration import CASES, DOWN_FAILED, FAILED, OF_THE_WHOLE, START, WARNINGS, Finding
from support.harness import BIN_DIR, MAJOR, query


def findings_of(result):
    """A result's findings as a set of Finding. Counts of one code on one table are added up."""
    counts = Counter()
    for each in result["findings"]:
        table = None if each["code"] in OF_THE_WHOLE else each["table"]
        counts[each["code"], table] += each["count"] if each["code"].endswith("data_loss") else 0
    return {Finding(code, table, count or None) for (code, table), count in counts.items()}


def verdict_of(findings):
    codes = {each.code for each in findings}
    return "fail" if codes - WARNINGS else "warn" if codes else "pass"


class Checker:
    """Runs cases against one template of START."""

    def __init__(self, home, mcp, template):
        self.mcp, self.template = mcp, template
        self.major = getattr(home, "major", MAJOR)
        self.psql = Path(home.env.get("PGSANDBOX_POSTGRES_BIN_DIR", BIN_DIR)) / "psql"

    def check(self, **inputs):
        envelope = self.mcp.call("check_migration", templateName=self.template, **inputs)
        assert envelope.get("result"), envelope
        assert envelope["ok"] == (envelope["result"]["verdict"] != "fail"), envelope
        return envelope["result"]

    def run(self, name, way, repo):
        """Runs one entry of cases.migration.RUNS."""
        if way == "sql":
            self.as_sql(CASES[name])
        elif way == "psql":
            self.through_psql(CASES[name], repo)
        else:
            self.follow_recipe(CASES[name])

    def as_sql(self, case):
        way_back = {"downSql": case.down} if case.down else {}
        told = {} if case.refuses_transaction else {"transaction": case.transaction}
        result = self.check(sql=case.script(), **told, **way_back, **case.inputs)
        compare(case, result, always_unseen=["transaction"] * case.refuses_transaction)
        if case.sqlstate:
            (failure,) = [each for each in result["findings"] if each["code"] == FAILED.code]
            assert failure["sqlstate"] == case.sqlstate
            assert failure["sql"].rstrip(";") in case.up

    def through_psql(self, case, repo):
        def command(file, script):
            (repo / file).write_text(script, encoding="utf-8")
            single = ["-1"] if case.transaction and not case.refuses_transaction else []
            return [str(self.psql), "-X", "-v", "ON_ERROR_STOP=1", *single, "-f", file]

        way_back = {"downCommand": command("down.sql", case.down)} if case.down else {}
        result = self.check(repoPath=str(repo), command=command("up.sql", case.script()),
                            **way_back, **case.inputs)
        if self.major < case.command_until:
            case = dataclasses.replace(case, **case.command)
        compare(case, result, always_unseen={"command_statements"})
        assert (result["command"]["exitCode"] != 0) == (FAILED in case.findings)

    def follow_recipe(self, case):
        """The safer way raises no error, and makes the same kinds of change."""
        def changes(result):
            return sorted((each["kind"], each["change"])
                          for each in result["schemaDiff"]["changes"])

        unsafe = self.check(sql=case.script())
        recipes = {each["saferWay"] for each in unsafe["findings"]} - {None}
        assert recipes and unsafe["findings"][0]["saferWay"], unsafe["findings"]
        for recipe in recipes:
            safe = self.check(sql=recipe, transaction=False)
            assert safe["findingCounts"]["error"] == 0, (recipe, safe["findings"])
            assert changes(safe) == changes(unsafe), recipe


def compare(case, result, always_unseen=()):
    findings = result["findings"]
    assert findings_of(result) == set(case.findings), findings
    severities = [each["severity"] for each in findings]
    assert severities == ["warning" if each["code"] in WARNINGS else "error" for each in findings]
    assert severities == sorted(severities)

    unseen = {*case.unseen, *always_unseen}
    reported = {each["code"] for each in result["notChecked"]}
    if FAILED in case.findings:
        unseen.add("not_reached")
        reported.discard("rollback")
    elif not case.down:
        unseen.add("rollback")
    if any(each["code"] in ("rollback_failed", "reapply_failed") and "sqlstate" in each
           for each in findings):
        unseen.add("not_reached")
    assert reported == unseen, result["notChecked"]
    assert result["verdict"] == (case.verdict or verdict_of(case.findings))

    if case.blames:
        texts = {each["index"]: each["sql"] for each in result["statements"]}
        assert case.blames in (texts.get(findings[0]["statementIndex"]) or ""), (findings, texts)
    if case.advises:
        assert case.advises in findings[0]["saferWay"]
    if case.rollback is None:
        assert result["rollback"] is None
    elif DOWN_FAILED in case.findings:  # null will do for what was never compared
        assert {key: bool(result["rollback"][key]) for key in case.rollback} == case.rollback
    else:
        assert {key: result["rollback"][key] for key in case.rollback} == case.rollback


@contextlib.contextmanager
def open_checker(home):
    name = f"start-{uuid.uuid4().hex[:8]}"
    with home.mcp() as mcp:
        with mcp.sandbox() as box:
            query(box.url(), START)
            box.ok("create_template_from_sandbox", templateName=name)
        try:
            yield Checker(home, mcp, name)
        finally:
            mcp.ok("delete_template", templateName=name)


def read_cache(box, repo, name):
    """What commands in `repo` have written to ~/.cache/NAME."""
    script = f"import os; print(open(os.path.expanduser('~/.cache/{name}')).read(), end='')"
    return box.ok("run_repo_command", repoPath=str(repo),
                  command=["python3", "-Sc", script])["stdout"]


def check_never_connecting(box, repo):
    """A command that never connects to the copy fails the check, and no later command runs."""
    # What a command writes in the repository is thrown away, so the runs are counted in its cache.
    (repo / "run.py").write_text(
        "import os, sys\n"
        "path = os.path.expanduser('~/.cache/runs-' + sys.argv[1])\n"
        "with open(path, 'a') as runs: runs.write('x')\n"
        "if os.path.getsize(path) <= int(sys.argv[1]): os.system(\"psql -Xqc ''\")\n"
        "print('all done')\n")
    for connecting, name in enumerate(["the migration", "the way back", "the second run"]):
        command = ["python3", "-S", "run.py", str(connecting)]
        error = box.error("check_migration", repoPath=str(repo), command=command,
                          downCommand=command, failOn="never")
        assert error["code"] == "command_not_connected", error
        assert name in error["message"] and "all done" in error["message"]
        assert read_cache(box, repo, f"runs-{connecting}") == "x" * (connecting + 1)
    error = box.error("check_migration", repoPath=str(repo), sql="SELECT 1", downCommand=["true"])
    assert error["code"] == "command_not_connected", error


def check_dump(box, repo, bin_dir):
    """Rails and dbmate dump the schema into the repository after they migrate."""
    result = box.ok("check_migration", repoPath=str(repo),
                    command=[str(bin_dir / "pg_dump"), "--schema-only", "--no-owner"])
    dump = result["command"]["stdout"]
    assert "CREATE TABLE" in dump and not result["command"]["stdoutTruncated"]
    assert "TRIGGER" not in dump and "information_schema" not in dump, dump
