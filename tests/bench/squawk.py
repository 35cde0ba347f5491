"""Runs squawk and check_migration on the tables of cases, for docs/internals/squawk.md.

    make all tests/bench/node_modules
    PYTHONPATH=tests /usr/bin/python3 tests/bench/squawk.py [--cases]
"""
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from cases.migration import OF_THE_WHOLE
from support.harness import Home
from support.migration_checker import CASES, STARTS, open_checker

SQUAWK = Path(__file__).parent / "node_modules/.bin/squawk"
# Rules about style, or about what the cases leave out. With them, nearly every case has a warning.
ADVICE = {"prefer-robust-stmts", "require-statement-timeout", "prefer-bigint-over-int",
          "prefer-bigint-over-smallint", "prefer-identity", "prefer-text-field",
          "prefer-timestamp-tz"}
TOOLS = ["pgsandbox", "squawk, without its advice", "squawk, by default"]


def kind_of(case):
    """A case about a way back, an input or a failing run is no linter's job."""
    codes = {each.code for each in case.findings}
    if case.down or codes & OF_THE_WHOLE or set(case.inputs) - {"fill"}:
        return None
    if codes:
        return "hazard"
    return "safe" if case.verdict in (None, "pass") else None


def rules_of(case, major):
    in_transaction = case.transaction and not case.refuses_transaction
    done = subprocess.run(
        [SQUAWK, "--reporter=json", f"--pg-version={major}.0",
         *["--assume-in-transaction"] * in_transaction],
        input=case.script() + ";", capture_output=True, text=True)
    return {each["rule_name"] for each in json.loads(done.stdout)}


def codes_of(checker, name, case):
    checker.start = STARTS[name]
    told = {} if case.refuses_transaction else {"transaction": case.transaction}
    findings = checker.check(sql=case.script(), **told, **case.inputs)["findings"]
    return {each["code"] for each in findings if each["severity"] != "note"}


def main():
    totals, wrong = Counter(), Counter()
    with Home() as home, open_checker(home) as checker:
        for name, case in CASES.items():
            if not (kind := kind_of(case)):
                continue
            rules = rules_of(case, checker.major)
            reports = [codes_of(checker, name, case), rules - ADVICE, rules]
            totals[kind] += 1
            for tool, report in zip(TOOLS, reports):
                wrong[tool, kind] += bool(report) != (kind == "hazard")
            if "--cases" in sys.argv:
                print(kind, name, *map(sorted, reports[:2]), flush=True)
    version = subprocess.run([SQUAWK, "--version"], capture_output=True, text=True, check=True)
    print(f"{version.stdout.strip()}, Postgres {checker.major}; "
          f"{len(CASES) - totals.total()} cases left out\n")
    print(f"| | Missed, of {totals['hazard']} hazards | False alarms, on {totals['safe']} safe "
          "migrations |\n|---|---|---|")
    for tool in TOOLS:
        print(f"| {tool} | {wrong[tool, 'hazard']} | {wrong[tool, 'safe']} |")


if __name__ == "__main__":
    main()
