"""Recovery from a crash empties UNLOGGED tables. Templates keep their rows; a sandbox warns."""
import os
import signal

import psycopg2

import pytest

from cases.template import attached
from support.harness import Sandbox, is_alive, wait_until

UNLOGGED = "CREATE UNLOGGED TABLE fast AS SELECT generate_series(1, 1000) AS n"
COUNT = "SELECT count(*)::int FROM fast"


def crash(home, box):
    def recovered():
        try:
            return not is_alive(checkpointer) and home.admin("SELECT 1")
        except psycopg2.OperationalError:
            return False
    ((checkpointer,),) = home.admin(
        "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    with attached(box) as cursor:
        os.kill(cursor.connection.get_backend_pid(), signal.SIGKILL)
    wait_until(recovered, "Postgres has recovered")


def caches(home):
    return dict(home.admin("SELECT purpose, database_id FROM pgsandbox_databases "
                           "WHERE state = 'template' AND deleted_at IS NULL"))


def test_a_template_keeps_its_rows(home):
    with home.mcp(env={"PGSANDBOX_POOL_SIZE": 2}) as mcp:
        def copy(name):
            return Sandbox(mcp, mcp.ok("create_sandbox_from_template", templateName=name))
        box = mcp.sandbox()
        box.ok("create_template_from_sandbox", templateName="logged")
        box.sql(UNLOGGED)
        box.ok("create_template_from_sandbox", templateName="unlogged")
        assert copy("unlogged").value(COUNT) == 1000
        before = caches(home)
        wait_until(lambda: home.admin("SELECT 1 FROM pgsandbox_databases WHERE state = 'spare' "
                                      "AND labels ->> 'source' = %s", [before["unlogged"]]),
                   "the template has a spare")
        home.run("local", "stop", check=True)
        assert copy("unlogged").value(COUNT) == 1000 and caches(home) == before
        crash(home, box)
        assert [copy("unlogged").value(COUNT) for _ in range(4)] == [1000] * 4
        box.ok("reset_database", templateName="unlogged")
        assert box.value(COUNT) == 1000
        copy("logged")
        assert caches(home)["logged"] == before["logged"]


@pytest.mark.slow
def test_a_sandbox_says_that_it_lost_rows(home, tmp_path):
    def warned(envelope):
        assert envelope["ok"], envelope
        return any("UNLOGGED" in each and "fast" in each for each in envelope["warnings"])
    with home.mcp() as mcp:
        box, logged = mcp.sandbox(), mcp.sandbox()
        box.sql(UNLOGGED)
        logged.sql(UNLOGGED.replace("UNLOGGED", ""))
        home.run("local", "stop", check=True)
        home.run("local", "start", check=True)
        assert not warned(box.call("run_sql", sql=COUNT))
        crash(home, box)
        for _ in range(2):
            counted = box.call("run_sql", sql=COUNT)
            assert warned(counted) and counted["result"]["rows"] == [{"count": 0}]
        assert warned(home.call("list_tables", databaseId=box.id))
        assert warned(box.call("fork_database"))
        assert warned(box.call("run_repo_command", repoPath=str(tmp_path), command=["true"]))
        assert not warned(logged.call("run_sql", sql=COUNT))
        later = mcp.sandbox()
        box.ok("reset_database")
        for each in (box, later):
            each.sql(UNLOGGED)
            assert not warned(each.call("run_sql", sql=COUNT))
