"""Which installation of Postgres the managed cluster runs, and what a bad one leads to."""
from urllib.parse import urlsplit

import pytest

from support.harness import BIN_DIR, MAJOR
from support.managed_cluster import (FAKE_MAJOR, assert_one_healthy_cluster, data_dir, edit_record,
                                     fake_install, local, local_error, processes_in)

pytestmark = pytest.mark.halved


@pytest.mark.parametrize("kind", ["missing", "empty", "relative", "writable by all"])
def test_bad_bin_dir_is_named(home, public_dir, kind):
    fake_install(public_dir / "good")
    fake_install(public_dir / "open").chmod(0o777)
    value = {"missing": public_dir / "none", "empty": public_dir, "relative": "good",
             "writable by all": public_dir / "open"}[kind]
    error = local_error(home, "start", env={"PGSANDBOX_POSTGRES_BIN_DIR": value}, cwd=public_dir)
    assert error["code"] == "local_postgres_unavailable"
    assert "PGSANDBOX_POSTGRES_BIN_DIR" in error["message"] and str(value) in error["message"]
    assert local(home, "status")["Local Postgres"] == "not initialized"


@pytest.mark.slow
def test_a_failed_initdb_is_shown_and_can_be_tried_again(home, public_dir):
    fake = fake_install(public_dir / "bin", 'touch "${1#*=}/half"; echo the disk is full; exit 1')
    error = local_error(home, "start", env={"PGSANDBOX_POSTGRES_BIN_DIR": fake})
    assert "the disk is full" in error["message"]
    assert (data_dir(home) / "half").exists()
    assert_one_healthy_cluster(home)
    assert not (data_dir(home) / "half").exists()


@pytest.mark.parametrize("entry, found", [
    ("{}/plain/bin", True), (".", False), ("", False), ("../bin", False),
    ("{}/repo/bin", False), ("{}/node_modules/bin", False)])
def test_path_entries_that_a_project_controls_are_never_used(home, public_dir, entry, found):
    for name in ("plain", "repo", "node_modules"):
        fake_install(public_dir / name / "bin")
    (public_dir / "repo/.git").mkdir()
    result = home.envelope("tool", "list_profiles", cwd=public_dir / "plain/bin",
                           env={"PATH": entry.format(public_dir) + ":/usr/bin"})["result"]
    assert (FAKE_MAJOR in result["availablePostgresVersions"]) == found
    assert str(MAJOR) in result["availablePostgresVersions"]


def test_binaries_that_moved_are_found_again(used):
    local(used, "stop")
    edit_record(used, postgresBinDir="/nonexistent/bin")
    local(used, "start")
    assert used.record()["postgresBinDir"] == str(BIN_DIR)


def test_a_major_that_is_not_installed_leaves_nothing(home):
    for error in (home.error("create_database", postgresVersion=FAKE_MAJOR),
                  local_error(home, "start", "--postgres-version", FAKE_MAJOR)):
        assert error["code"] == "local_postgres_unavailable"
        assert f"PGSANDBOX_POSTGRES_{FAKE_MAJOR}_BIN_DIR" in error["hint"]
    assert list(home.state.iterdir()) == []


@pytest.mark.slow
def test_a_named_major_is_a_cluster_of_its_own(used):
    with used.sandbox(postgresVersion=str(MAJOR)) as sandbox:
        record = used.record(f"local-postgres-{MAJOR}.json")
        assert record["profileName"] == f"local-pg{MAJOR}"
        assert record["dataDir"] == str(used.state / f"postgres/versions/{MAJOR}/data")
        assert urlsplit(sandbox.url()).port == record["port"] != used.record()["port"]
        assert sandbox.value("SHOW server_version_num")[:2] == str(MAJOR)
    assert local(used, "stop", "--postgres-version", MAJOR)["Local Postgres"] == "stopped"
    assert processes_in(record["dataDir"]) == {}
    assert local(used, "status")["Local Postgres"] == "running"
