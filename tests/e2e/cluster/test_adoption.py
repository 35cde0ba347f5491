"""A home of PGSandbox 0.5.0. tests/interop/test_adoption_kills.py kills at every single step."""
import contextlib
import json
import os
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest

from support.harness import BIN_DIR, MAJOR, descendants, query, wait_until
from support.old_home import BASELINE_TABLES, OldCluster, OldHome, blank_cluster, encrypt_v1, run

pytestmark = pytest.mark.halved

CREATED = "2025-01-02T03:04:05.678Z"


@pytest.fixture(scope="module")
def blank():
    with blank_cluster() as made:
        yield made


@pytest.fixture
def old(blank):
    with OldHome() as home:
        yield OldCluster(home, like=blank)


def add_template(cluster, source):
    for extension in ("pg_trgm", "pg_stat_statements"):
        cluster.sql(f"CREATE EXTENSION {extension}", dbname=source.name)
    dump = cluster.home.write("templates/local/seeded.json", {
        "templateName": "seeded", "profile": "local", "sourceSandboxId": source.id,
        "sourceDatabaseName": source.name, "createdAt": CREATED, "createdBy": None, "owner": None,
        "postgresVersion": cluster.sql("SHOW server_version")[0][0], "sizeBytes": 1,
        "notes": "old", "privacyWarning": "It holds data."}).with_suffix(".dump")
    run("pg_dump", "-Fc", "--no-owner", "--no-privileges", "-f", dump, source.url)


def add_snapshot(cluster, s):
    counts = dict.fromkeys(("tables", "partitionedTables", "views", "materializedViews",
                            "foreignTables", "columns", "constraints", "indexes", "extensions"), 0)
    table = {"kind": "table", "key": "public.kept", "fingerprint": "a" * 64, "summary": {
        "schema": "public", "name": "kept", "relationKind": "table", "viewDefinitionHash": None}}
    cluster.home.write(f"schema-snapshots/local/{s.id}/before.json", {
        "snapshotName": "before", "profile": "local", "databaseId": s.id, "databaseName": s.name,
        "createdAt": CREATED, "postgresVersion": str(MAJOR), "digestVersion": 3,
        "objectCounts": counts, "notes": None, "owner": None, "purpose": None, "labels": {},
        "digest": {"digestVersion": 3, "fingerprint": "b" * 64, "objectCounts": counts,
                   "tables": [table], "columns": [], "constraints": [], "indexes": [],
                   "extensions": []}})


@pytest.fixture(scope="module")
def adopted(blank):
    """A well-used cluster that ran when six processes came to it at once."""
    with OldHome() as home:
        old = OldCluster(home, like=blank)
        first = old.sandbox("first")
        old.sandbox("plain", stored=lambda password: password)
        old.sandbox("moved", stored=lambda password: encrypt_v1(
            old.url("pgsandbox_admin", old.password, "postgres", port=65440), password))
        old.sandbox("gone", deleted=True)
        old.add_events(first, 450)
        add_template(old, first)
        add_snapshot(old, first)
        old.note_rows()
        assert old.trusts_its_socket()
        ((old.lsn_before,),) = old.sql("SELECT pg_current_wal_lsn()")
        with ThreadPoolExecutor(6) as pool:
            old.answers = list(pool.map(
                lambda s: home.call("run_sql", databaseId=s.id, sql="SELECT id FROM kept"),
                old.sandboxes * 2))
        old.assert_adopted()
        yield old


@pytest.mark.slow
def test_one_of_several_processes_adopts_and_all_are_served(adopted):
    assert [answer["result"]["rows"] for answer in adopted.answers] == [
        [{"id": s.id}] for s in adopted.sandboxes * 2]
    assert sum("was adopted" in str(answer["warnings"]) for answer in adopted.answers) == 1
    wal = subprocess.run([BIN_DIR / "pg_waldump", "-p", adopted.data, "-s", adopted.lsn_before],
                         capture_output=True, text=True).stdout
    # Under root, a second restart gives the server a gid of its own.
    assert wal.count("CHECKPOINT_SHUTDOWN") == (2 if os.getuid() == 0 else 1)


def test_it_keeps_the_promises_of_a_managed_cluster(adopted, durable_home):
    first, second, _ = adopted.sandboxes
    for database in (second.name, "postgres", "template1", "pgsandbox"):
        with pytest.raises(psycopg2.OperationalError, match="permission denied|hba.conf rejects"):
            query(first.url, "SELECT 1", dbname=database)
    with pytest.raises(psycopg2.OperationalError, match="no password supplied"):
        query(adopted.admin_url, "SELECT 1", password="", host=adopted.dir / "run")
    for sql in ("SELECT type, database, user_name, address, auth_method FROM pg_hba_file_rules "
                "WHERE concat(database, user_name) !~ '_[0-9a-f]{10}'",  # no sandbox's own
                "SELECT name, setting FROM pg_settings WHERE name ~ '^(listen_addresses|fsync|"
                "password_encryption|max_connections|shared_preload_libraries)$'",
                "SELECT datname, datacl::text FROM pg_database WHERE datdba = 10 "
                "AND datname IN ('template0', 'template1', 'pgsandbox') ORDER BY 1",
                "SELECT split_part(rolpassword, ':', 1) FROM pg_authid WHERE oid = 10"):
        assert adopted.home.admin(sql) == durable_home.admin(sql)
    assert adopted.home.record().keys() == durable_home.record().keys()
    assert adopted.home.admin("SELECT 1 FROM pgsandbox_databases "
                              "WHERE role_password !~ '^(v2:|$)'") == []
    for name in ("templates", "schema-snapshots", "postgres/postgres.log", "local-postgres.json"):
        assert stat.S_IMODE((adopted.home.state / name).stat().st_mode) & 0o077 == 0


def test_old_templates_and_sandboxes_can_be_copied(adopted):
    home, first = adopted.home, adopted.sandboxes[0]
    assert [entry["notes"] for entry in home.ok("list_templates")] == ["old"]
    for copy in (home.ok("create_sandbox_from_template", templateName="seeded"),
                 home.ok("fork_database", databaseId=first.id)):
        assert home.ok("run_sql", databaseId=copy["databaseId"],
                       sql="SELECT id, similarity(id, id) AS same FROM kept")["rows"] == [
            {"id": first.id, "same": 1}]
    assert home.ok("delete_template", templateName="seeded")["deleted"]


def test_an_old_snapshot_is_listed_and_deleted_but_not_compared(adopted):
    home, which = adopted.home, {"databaseId": adopted.sandboxes[0].id}
    (listed,) = home.ok("list_schema_snapshots", **which)
    assert (listed["snapshotName"], listed["digestVersion"]) == ("before", 3)
    error = home.error("diff_schema_snapshot", snapshotName="before", **which)
    assert error["code"] == "schema_digest_version_mismatch"
    assert home.ok("delete_schema_snapshot", snapshotName="before", **which)["deleted"]
    assert home.ok("list_schema_snapshots", **which) == []


def test_an_old_project_file_still_names_the_commands(adopted):
    repo = adopted.home.path / "repo"
    (repo / ".pgsandbox").mkdir(parents=True)
    (repo / ".pgsandbox/project.json").write_text(json.dumps({
        "migrationCommand": ["echo", "migrated"], "databaseUrlEnv": "DATABASE_URL",
        "preparedAt": CREATED}, indent=2) + "\n")
    assert adopted.home.ok("run_repo_command", repoPath=str(repo),
                           databaseId=adopted.sandboxes[1].id)["stdout"] == "migrated\n"


def test_the_old_version_can_no_longer_write(adopted):
    with pytest.raises(psycopg2.errors.DuplicateObject):
        adopted.sql(BASELINE_TABLES.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS"))
    with pytest.raises(psycopg2.Error, match="a newer pgsandbox has adopted"):
        adopted.home.admin("UPDATE pgsandbox_databases SET role_password = %s",
                           [encrypt_v1(adopted.admin_url, "other")])


@pytest.mark.slow
def test_status_and_stop_adopt_nothing_and_a_stopped_cluster_waits(old, blank):
    home, other = old.home, OldCluster(old.home, MAJOR, like=blank)
    s, expired = old.sandbox("default"), other.sandbox("expired", expires="-1 hour")
    old.note_rows()
    record, pid = old.record.read_bytes(), old.pid()
    for action in ("status", "init"):
        shown = home.envelope("local", action, "--json")["result"]
        assert (shown["state"], shown["port"], old.pid()) == ("running", old.port, pid)
        assert old.password not in str(shown)
    for action in ("stop", "status"):
        assert "Local Postgres: stopped" in home.run("local", action, check=True).stdout
    assert home.ok("cleanup_expired", postgresVersion=str(MAJOR))["deleted"] == [expired.id]
    assert other.is_adopted() and not other.trusts_its_socket()
    assert old.record.read_bytes() == record and old.pid() is None
    home.ok("describe_schema", databaseId=s.id)
    old.assert_adopted()


def test_what_was_done_by_hand_is_kept_after_a_crash_and_on_another_port(old):
    home, s = old.home, old.sandbox("fine")
    lost = old.sandbox("lost", stored=lambda password: encrypt_v1("another URL", password))
    old.sql("CREATE VIEW mine AS SELECT owner FROM pgsandbox_databases")
    old.sql(f"CREATE DATABASE pgsandbox OWNER {s.role}")
    old.stop("immediate")
    with socket.create_server(("127.0.0.1", old.port)):
        error = home.error("list_databases")
        assert error["code"] == "metadata_untrusted" and not old.is_adopted()
        port = home.envelope("local", "status", "--json")["result"]["port"]
        old.sql("ALTER DATABASE pgsandbox RENAME TO by_hand", port=port)
        with contextlib.closing(psycopg2.connect(s.url, port=port, dbname=lost.name)) as guest:
            warnings = " ".join(home.call("list_databases")["warnings"])
            with pytest.raises(psycopg2.OperationalError):
                guest.cursor().execute("SELECT pg_sleep(10)")
    for said in ("CONNECT: by_hand", "could not be decrypted: 1", f"it is now {port}"):
        assert said in warnings
    assert old.sql("SELECT 1 FROM mine", port=port) == []
    assert old.sql("SELECT datdba::regrole::text FROM pg_database WHERE datname = 'by_hand'",
                   port=port) == [(s.role,)]
    assert home.ok("run_sql", databaseId=s.id, sql="TABLE kept")["rows"] == [{"id": s.id}]
    assert home.error("describe_schema", databaseId=lost.id)["code"] == "password_unreadable"
    home.ok("get_connection_string", databaseId=lost.id, resetPassword=True)
    home.ok("delete_database", databaseId=lost.id)


def test_a_server_that_could_not_be_restarted_is_left_running(old):
    pid = old.pid()
    done = old.home.run("local", "start", env={"PGSANDBOX_LISTEN_ADDRESSES": "nonsense"})
    assert done.returncode == 1 and old.pid() == pid and not old.is_adopted()
    assert old.home.ok("list_databases")["databases"] == []  # it never made its tables
    assert old.is_adopted()


def test_kills_along_the_way_lose_nothing(old):
    s = old.sandbox("kept")
    old.note_rows()
    with open(old.data / "postgresql.conf", "a") as settings:
        settings.write("log_statement = all\n")
    for sign in ("received fast shutdown", "starting PostgreSQL", "CREATE DATABASE pgsandbox ",
                 "LOCK TABLE", "DROP TABLE"):
        seen = old.log.stat().st_size
        with old.home.start("local", "start") as process:
            wait_until(lambda: sign.encode() in old.log.read_bytes()[seen:]
                       or process.poll() is not None, f"the log says {sign}")
            ours = [pid for pid, name in descendants(process.pid).items() if "pgsb-" in name]
            for pid in ours:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            process.kill()
    assert old.home.ok("run_sql", databaseId=s.id, sql="TABLE kept")["rows"] == [{"id": s.id}]
    old.assert_adopted()
