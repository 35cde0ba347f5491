"""check_migration watches real migrators. Each project gets one more file from next_migrations/."""
import shutil
from collections import namedtuple
from pathlib import Path

import pytest

from cases.migration import (DRIFT, NO_CHANGE, REAPPLY_FAILED, RESTORED, breaks, build, loss,
                             rewrite, scan, waits)
from cases.shop import ADD, SCHEMA, SEED, check
from sample_projects import ALEMBIC, DJANGO, HERE, JDBC_DRIVER, MIGRATE, TOOLCHAINS, copy_of
from support.migration_checker import findings_of

NODE = ["npm", "run", "migrate", "--"]
ITEM = "shop_item"

Project = namedtuple("Project", "next_file history one_back all_back bad bad_rollback blamed")
PROJECTS = {
    "django": Project(
        "shop/migrations/0003_next.py", "public.django_migrations",
        [*DJANGO, "migrate", "shop", "0002"], [*DJANGO, "migrate", "shop", "zero"],
        {loss(ITEM, 300), build(ITEM), breaks(ITEM), waits(ITEM)},
        {**RESTORED, "dataRestored": False}, ("data_loss", 'DROP COLUMN "price"')),
    "alembic": Project(
        "migrations/versions/0003_next.py", "public.alembic_version",
        [*ALEMBIC, "downgrade", "-1"], [*ALEMBIC, "downgrade", "base"],
        {rewrite(ITEM), DRIFT, REAPPLY_FAILED, waits(ITEM)},
        {"schemaRestored": False, "dataRestored": True, "reapplied": False},
        ("table_rewrite", "TYPE BIGINT")),
    "node-pg-migrate": Project(
        "migrations/1700000000003_next.sql", "public.pgmigrations",
        [*NODE, "down"], [*NODE, "down", "2"],
        {scan(ITEM), breaks(ITEM), waits(ITEM)}, RESTORED,
        ("breaks_running_code", "RENAME name TO title")),
}


class Checkout:
    """A copy of a project, and an empty sandbox for it."""

    def __init__(self, name, repo, box):
        self.name, self.repo, self.box, self.project = name, repo, box, PROJECTS[name]

    def deploy(self):
        done = self.box.ok("run_repo_command", repoPath=str(self.repo), **MIGRATE[self.name])
        assert done["exitCode"] == 0, done
        self.box.sql("INSERT INTO shop_item (name, price) "
                     "SELECT 'Item ' || n, n FROM generate_series(1, 300) n")

    def add(self, kind):
        target = Path(self.project.next_file)
        shutil.copy(HERE / "next_migrations" / self.name / f"{kind}{target.suffix}",
                    self.repo / target)

    def check(self, down=None):
        envelope = self.box.call("check_migration", repoPath=str(self.repo), **MIGRATE[self.name],
                                 **({"downCommand": down} if down else {}))
        result = envelope.get("result")
        assert result and result["command"]["exitCode"] == 0, envelope
        assert envelope["ok"] == (result["verdict"] != "fail")
        return result


@pytest.fixture(params=PROJECTS)
def checkout(request, shared_home):
    with (shared_home.mcp(env=TOOLCHAINS) as mcp, mcp.sandbox() as box,
          copy_of(request.param) as repo):
        yield Checkout(request.param, repo, box)


def way_back(result):
    return {key: result["rollback"][key] for key in RESTORED}


def test_a_bad_migration_is_caught(checkout):
    project = checkout.project
    checkout.deploy()
    checkout.add("bad")
    result = checkout.check(project.one_back)
    assert findings_of(result) == project.bad, result["findings"]
    assert (result["verdict"], way_back(result)) == ("fail", project.bad_rollback)

    code, text = project.blamed
    (index,) = [each["statementIndex"] for each in result["findings"] if each["code"] == code]
    assert text in {each["index"]: each["sql"] for each in result["statements"]}[index]
    assert checkout.box.value("SELECT count(price)::int FROM shop_item") == 300


def test_a_good_migration_passes(checkout):
    checkout.deploy()
    checkout.add("good")
    result = checkout.check(checkout.project.one_back)
    assert result["findings"] == []
    assert result["notChecked"] == []
    assert (result["verdict"], way_back(result)) == ("pass", RESTORED)
    assert checkout.project.history in result["bookkeepingTables"]
    assert "public.shop_item.stock" in [each["key"] for each in result["schemaDiff"]["changes"]]


def test_the_first_migration_passes(checkout):
    """It creates the bookkeeping table, which no way back removes."""
    if checkout.name == "django":  # which goes back one app at a time
        settings = checkout.repo / "settings.py"
        settings.write_text(settings.read_text() + 'INSTALLED_APPS = ["shop"]\n')
    result = checkout.check(checkout.project.all_back)
    assert result["findings"] == []
    assert (result["verdict"], way_back(result)) == ("pass", RESTORED)
    assert "public.shop_item" in [each["key"] for each in result["schemaDiff"]["changes"]]


def test_nothing_left_to_migrate_is_a_warning(checkout):
    checkout.deploy()
    result = checkout.check()
    assert (findings_of(result), result["verdict"]) == ({NO_CHANGE}, "warn")


def test_a_jdbc_batch_is_seen_statement_by_statement(shared_home, tmp_path):
    """The driver sends a batch as one pipeline, which is one implicit transaction."""
    (tmp_path / "Batch.java").write_text("""
        import java.sql.*;
        public class Batch {
            public static void main(String[] statements) throws SQLException {
                var env = System.getenv();
                try (var db = DriverManager.getConnection(
                        "jdbc:postgresql://" + env.get("PGHOST") + ":" + env.get("PGPORT") + "/"
                        + env.get("PGDATABASE"), env.get("PGUSER"), env.get("PGPASSWORD"))) {
                    var batch = db.createStatement();
                    for (var sql : statements) batch.addBatch(sql);
                    batch.executeBatch();
                }
            }
        }""")
    script = ["SET lock_timeout = '2s'", ADD, "UPDATE orders SET paid = true WHERE total < 50"]
    with shared_home.mcp(env=TOOLCHAINS) as mcp, mcp.sandbox() as box:
        box.sql(SCHEMA + SEED)
        result = check(box, repoPath=str(tmp_path),
                       command=["java", "-cp", JDBC_DRIVER, "Batch.java", *script])
    assert findings_of(result) == {scan("orders")}, result["command"]
    assert [each["sql"] for each in result["statements"]][-3:] == script
    assert result["findings"][0]["statementIndex"] == result["statementCount"]
