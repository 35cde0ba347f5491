"""The table of migrations on other majors than the installed one, which tests/e2e covers."""
from pathlib import Path

import pytest

from support.migration_checker import RUNS, check_dump, check_never_connecting, open_checker


@pytest.fixture(scope="module")
def other_major(any_major_home):
    with open_checker(any_major_home) as made:
        yield made


# The two majors take the runs by turns, so each sees every case by at least one route.
@pytest.mark.parametrize("any_major_home", [13], indirect=True)
@pytest.mark.parametrize("name, way", RUNS[0::2])
def test_case_on_the_oldest(other_major, name, way, tmp_path):
    other_major.run(name, way, tmp_path)


@pytest.mark.parametrize("any_major_home", [18], indirect=True)
@pytest.mark.parametrize("name, way", RUNS[1::2])
def test_case_on_the_newest(other_major, name, way, tmp_path):
    other_major.run(name, way, tmp_path)


@pytest.mark.parametrize("any_major_home", [13, 17, 18], indirect=True)
def test_commands(any_major_home, tmp_path):
    if any_major_home.major == 13:  # it counts no sessions, so autovacuum can pass for one
        any_major_home.admin("ALTER SYSTEM SET autovacuum = off")
        any_major_home.admin("SELECT pg_reload_conf()")
    with any_major_home.mcp() as mcp, mcp.sandbox() as box:
        box.sql("CREATE TABLE t (id int)")
        check_never_connecting(box, tmp_path)
        check_dump(box, tmp_path, Path(any_major_home.env["PGSANDBOX_POSTGRES_BIN_DIR"]))
