"""A full disk: a small tmpfs, in a mount namespace that only this test's processes are in."""
import json
import os

import pytest

from support.harness import wait_until
from support.small_home import SmallHome

pytestmark = pytest.mark.halved


@pytest.fixture(scope="module")
def small():
    with SmallHome() as home, home.mount(256):
        try:
            yield home
        finally:
            (home.inside / "filler").unlink(missing_ok=True)
            home.run("local", "stop")


@pytest.fixture(scope="module")
def db(small):
    made = small.sandbox()
    made.sql("CREATE TABLE kept AS SELECT 42 AS n")
    made.ok("create_template_from_sandbox", templateName="base")
    made.ok("create_schema_snapshot", snapshotName="first")
    return made


def assert_full(envelope):
    assert [error["code"] for error in envelope["errors"]] == ["disk_full"], str(envelope)
    assert "Make room" in envelope["errors"][0]["hint"]


@pytest.mark.slow
@pytest.mark.parametrize("leave", [0, 4 << 20], ids=["the record", "initdb"])
def test_first_use(small, leave):
    with small.full(leave):
        assert_full(small.envelope("local", "start", "--json",
                                   env={"PGSANDBOX_HOME": small.path / f"first-{leave}"}))


def test_every_writer_says_so_and_damages_nothing(small, db):
    (small.inside / "repo").mkdir()
    repo = str(small.path / "repo")
    small.ok("prepare_for_repo", repoPath=repo, migrationCommand=["true"])
    calls = [
        ("create_database", {}),
        ("create_sandbox_from_template", {"templateName": "base"}),
        ("clone_database", {"sourceDatabaseUrl": db.url()}),
        ("prepare_for_repo", {"repoPath": repo, "migrationCommand": ["false"]}),
        *((tool, {"databaseId": db.id, **arguments}) for tool, arguments in [
            ("run_sql", {"sql": "CREATE TABLE more AS SELECT generate_series(1, 1000)"}),
            ("fork_database", {}),
            ("create_template_from_sandbox", {"templateName": "base", "replace": True}),
            ("create_schema_snapshot", {"snapshotName": "first"}),
            ("check_migration", {"sql": "CREATE TABLE checked ()"}),
            ("reset_database", {"templateName": "base"})])]
    before = small.files()
    with small.mcp(env={"PGSANDBOX_POOL_SIZE": 0}) as client:
        for tool, arguments in calls:
            with small.full():
                assert_full(client.call(tool, **arguments))
        assert small.files() == before
        assert db.value("TABLE kept") == 42
        assert client.ok("cleanup_expired")["failures"] == []
        assert [d["databaseId"] for d in client.ok("list_databases")["databases"]] == [db.id]
        made = client.ok("create_sandbox_from_template", templateName="base")
        with small.full():
            deletion = client.call("delete_database", databaseId=made["databaseId"])
        if not deletion["ok"]:  # it needed a new page; do as the hint says
            assert_full(deletion)
            with small.full(64 << 20):
                assert client.ok("delete_database", databaseId=made["databaseId"])["deleted"]


@pytest.mark.slow
def test_a_dump_that_does_not_fit_leaves_the_old_template(small, db, server):
    """The server is elsewhere, so it is our own files that meet the full disk."""
    with small.mcp(env={"PGSANDBOX_ADMIN_DATABASE_URL": server.new_admin()}) as client, \
            client.sandbox() as source:
        source.sql("CREATE TABLE t AS SELECT md5(g::text) FROM generate_series(1, 20000) g")
        size = source.ok("create_template_from_sandbox", templateName="t")["metadata"]["sizeBytes"]
        before = small.files()
        for leave in (0, size * 3 // 2):  # for pg_dump, then for its copy in the templates folder
            with small.full(leave):
                assert_full(source.call("create_template_from_sandbox", templateName="t",
                                        replace=True))
            assert small.files() == before
        with small.full():
            assert client.ok("delete_template", templateName="t")["deleted"]


@pytest.mark.parametrize("linked", [False, True], ids=["replaced", "written in place"])
def test_a_clients_file_is_left_as_it_was(small, linked):
    config = small.inside / ".cursor/mcp.json"
    config.parent.mkdir(exist_ok=True)
    config.write_text(json.dumps({"mcpServers": {"other": {"command": "x" * 4040}}}))
    if linked:
        os.link(config, small.inside / "link")
    before = small.files()
    setup = ("setup", "--client", "cursor", "--scope", "user", "--json")
    with small.full(8192 * linked):  # room for the draft, but not for the file to grow
        done = small.run(*setup)
    assert done.returncode == 1 and "disk_full" in done.stdout, done.stdout
    assert small.files() == before
    small.run(*setup, check=True)


def test_a_cluster_that_filled_its_disk_comes_back(small, db):
    with small.full(1 << 20):
        assert_full(db.call("run_sql", sql="SELECT count(pg_logical_emit_message("
                            "false, '', repeat('x', 1000000))) FROM generate_series(1, 200)"))
        wait_until(lambda: small.run("local", "stop").returncode == 0, "it has stopped")
    for leave in (0, 4096):
        with small.full(leave):
            assert_full(db.call("delete_database", profile="local"))
    assert db.value("TABLE kept", profile="local") == 42


def test_a_delete_on_a_nearly_full_disk_has_made_room_when_it_answers(small):
    with small.mcp(env={"PGSANDBOX_DURABLE": None}) as mcp:
        with mcp.sandbox() as db:
            assert db.value("SHOW fsync") == "on"
            oid = db.value("SELECT oid::text FROM pg_database WHERE datname = current_database()")
        assert not (small.inside / "state/postgres/data/base" / oid).exists()
