"""Runs the tables in cases/migration*.py, and compares what check_migration says with each."""
import contextlib
import importlib
import uuid
from collections import Counter
from pathlib import Path

from cases.migration import DOWN_FAILED, FAILED, OF_THE_WHOLE, START, WARNINGS, Case, Finding
from support.harness import BIN_DIR, MAJOR, query


def read_tables():
    """Yields the name, the case and the starting schema of every case and of its safe twin."""
    for path in sorted((Path(__file__).parents[1] / "cases").glob("migration*.py")):
        table = importlib.import_module(f"cases.{path.stem}")
        prefix = path.stem.partition("_")[2]
        start = getattr(table, "START", START)
        for title, case in table.CASES.items():
            name = "-".join(f"{prefix} {title}".replace("'", "").split())
            yield name, case, start
            if case.safe:
                twin = Case(case.safe) if isinstance(case.safe, str) else case.safe
                yield f"{name}-safely", twin, start


CASES = {name: case for name, case, _ in read_tables()}
STARTS = {name: start for name, _, start in read_tables()}
RUNS = [(name, way) for name, case in CASES.items()
        for way in ["sql", "psql"] + ["recipe"] * case.recipe + ["mend"] * case.mends]


def findings_of(result):
    """A result's findings as a set of Finding. Counts of one code on one table are added up."""
    counts = Counter()
    for each in [{**head, **one} for head in result["findings"]
                 for one in [head, *head.get("related", [])]]:
        table = None if each["code"] in OF_THE_WHOLE else each["table"]
        counts[each["code"], table, each["severity"] == "note"] += (
            each["count"] if each["code"].endswith("data_loss") else 0)
    return {Finding(code, table, count or None, note)
            for (code, table, note), count in counts.items()}


def codes_of(result):
    return {each["code"] for each in result["findings"]}


def verdict_of(findings):
    codes = {each.code for each in findings if not each.note}
    return "fail" if codes - WARNINGS else "warn" if codes else "pass"


class Checker:
    """Runs cases against a template of their table's START, which it makes when first needed."""

    def __init__(self, home, mcp):
        self.mcp, self.templates, self.start = mcp, {}, START
        self.major = getattr(home, "major", MAJOR)
        self.psql = Path(home.env.get("PGSANDBOX_POSTGRES_BIN_DIR", BIN_DIR)) / "psql"

    def template(self):
        if self.start not in self.templates:
            name = f"start-{uuid.uuid4().hex[:8]}"
            with self.mcp.sandbox() as box:
                query(box.url(), self.start)
                box.ok("create_template_from_sandbox", templateName=name)
            self.templates[self.start] = name
        return self.templates[self.start]

    def check(self, **inputs):
        envelope = self.mcp.call("check_migration", templateName=self.template(), **inputs)
        assert envelope.get("result"), envelope
        assert envelope["ok"] == (envelope["result"]["verdict"] != "fail"), envelope
        return envelope["result"]

    def run(self, name, way, repo):
        """Runs one entry of RUNS."""
        self.start = STARTS[name]
        if way == "sql":
            self.as_sql(CASES[name])
        elif way == "psql":
            self.through_psql(CASES[name], repo)
        elif way == "recipe":
            self.follow_recipe(CASES[name])
        else:
            self.mend(CASES[name])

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
        compare(case, result)
        assert (result["command"]["exitCode"] != 0) == (FAILED in case.findings)

    def follow_recipe(self, case):
        """The safer way raises no error, and makes the same kinds of change."""
        def changes(result):
            return sorted((each["kind"], each["change"])
                          for each in result["schemaDiff"]["changes"])

        unsafe = self.check(sql=case.script(), **case.inputs)
        recipes = {each["saferWay"] for each in unsafe["findings"]} - {None}
        assert recipes and unsafe["findings"][0]["saferWay"], unsafe["findings"]
        for recipe in recipes:
            safe = self.check(sql=recipe, transaction=False, **case.inputs)
            assert safe["findingCounts"]["error"] == 0, (recipe, safe["findings"])
            assert unsafe["findings"][0]["code"] not in codes_of(safe), recipe
            assert changes(safe) == changes(unsafe), recipe

    def mend(self, case):
        """With the safer way after it, the migration raises neither that finding nor an error."""
        worst = self.check(sql=case.script(), **case.inputs)["findings"][0]
        safe = self.check(sql=f"{case.script()};\n{worst['saferWay']}", **case.inputs)
        assert safe["findingCounts"]["error"] == 0, (worst["saferWay"], safe["findings"])
        assert worst["code"] not in codes_of(safe), worst["saferWay"]


def compare(case, result, always_unseen=()):
    findings = result["findings"]
    assert findings_of(result) == set(case.findings), findings
    severities = [each["severity"] for each in findings]
    for each in findings:
        assert each["severity"] in ("note", "warning" if each["code"] in WARNINGS else "error")
    assert severities == sorted(severities, key=["error", "warning", "note"].index)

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
    if case.count:
        assert len(findings) == sum(result["findingCounts"].values()) == case.count, findings
    if case.says:
        assert case.says in findings[0]["message"]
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
    with home.mcp() as mcp:
        checker = Checker(home, mcp)
        try:
            yield checker
        finally:
            for name in checker.templates.values():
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
