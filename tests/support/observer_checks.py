"""Checks of the observer that run on every major. `box` has the table orders of cases.shop."""
import json
import shutil

from cases.shop import check
from support import wire_client


def run_client(box, repo, script, **inputs):
    """Checks a Python script that has wire_client's names, `url`, and a connection `c`."""
    shutil.copy(wire_client.__file__, repo)
    (repo / "run.py").write_text("from wire_client import *\nurl = os.environ['DATABASE_URL']\n"
                                 "c = Client(url)\n" + script)
    return check(box, repoPath=str(repo), command=["python3", "-S", "run.py"], **inputs)


def check_same_answers(box, repo):
    """A client gets the answers through the observer that it gets from the server itself."""
    expected = wire_client.hold_all(box.url())
    assert "E C22012" in expected["several fail together"] and "E C57014" in expected["cancel"]
    shutil.copy(wire_client.__file__, repo)
    (repo / "expected.json").write_text(json.dumps(expected))
    result = check(box, repoPath=str(repo),
                   command=["python3", "-S", "wire_client.py", "expected.json"])
    assert (result["command"]["stdout"], result["command"]["stderr"]) == (
        f"{len(expected)} conversations\n", ""), result["command"]["stdout"]


def check_every_statement_is_seen(box, repo):
    """However a statement is sent, it has its text, its transaction and its own scans."""
    lock, scan = "LOCK orders IN SHARE MODE", "SELECT sum(total) FROM orders"
    index, lookup = "CREATE INDEX ON orders (note)", "SELECT total FROM orders WHERE id = 1"
    commits = "DO $$ BEGIN COMMIT; END $$"
    unique = "CREATE UNIQUE INDEX CONCURRENTLY ON orders ((1))"
    result = run_client(box, repo, f"""
c.ask(simple({scan!r})).ask(simple('''{lock}; {lookup}''')).ask(simple('''{lock}; {scan}'''))
c.ask(parse({scan!r}, 's') + SYNC).ask(extended({index!r}) + bind('s') + execute() + SYNC)
other = Client(url).ask(simple('BEGIN')).ask(simple({lock!r}))
c.ask(simple({scan!r}))
other.ask(simple({scan!r})).ask(simple('ROLLBACK'))
c.ask(extended('VACUUM FULL orders') + SYNC).ask(simple({commits!r})).ask(simple({unique!r}))
""", ignore=["missing_lock_timeout"])
    assert [(each["sql"], each["transaction"], bool(each["scanned"]))
            for each in result["statements"]] == [
        (scan, 1, True), (lock, 2, False), (lookup, 2, False), (lock, 3, False), (scan, 3, True),
        (index, 4, False), (scan, 4, True), ("BEGIN", 5, False), (lock, 5, False), (scan, 6, True),
        (scan, 5, True), ("ROLLBACK", 5, False), ("VACUUM FULL orders", None, False),
        (commits, None, False), (unique, None, False)]
    assert sorted((each["statementIndex"], each["code"]) for each in result["findings"]) == [
        (5, "blocking_scan"), (6, "blocking_index_build"), (7, "blocking_scan"),
        (11, "blocking_scan"), (13, "table_rewrite"), (15, "invalid_index")]
    assert sorted(each["code"] for each in result["notChecked"]) == ["inner_commits", "rollback"]
