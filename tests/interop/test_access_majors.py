"""Sandboxes are kept apart on the oldest and the newest Postgres, and where 0.6.0 made them."""
import os

import pytest

from cases.access import CASES, create, enters
from support.harness import query


@pytest.mark.parametrize("case", CASES)
def test_on_each_major(any_major_home, case):
    case(any_major_home)


def test_from_16_on_any_name_that_holds_the_creators_is_reserved(any_major_home):
    if any_major_home.major < 16:
        pytest.skip("pg_hba.conf takes patterns from Postgres 16 on")
    with any_major_home.sandbox(allowCreateDatabase=True) as one, \
            any_major_home.sandbox(allowCreateDatabase=True) as other:
        own, stranger, database = one.url(), other.url(), f"my {one.name} copy"
        create(own, database)
        assert (enters(own, database), enters(stranger, database)) == (True, False)


def test_the_first_call_closes_a_running_cluster_of_the_last_release(home):
    with home.as_released():
        creator, other = (home.sandbox(allowCreateDatabase=True) for _ in range(2))
        plain = home.sandbox()
        urls = [box.url() for box in (creator, other, plain)]
    create(urls[0], "before")
    assert all(enters(url, "before") for url in urls)
    started = home.admin("SELECT pg_postmaster_start_time()")
    home.ok("list_databases")
    # Only root's is restarted, and for another reason: to give it a gid of its own.
    assert (home.admin("SELECT pg_postmaster_start_time()") != started) == (os.getuid() == 0)
    urls = [home.on_current_port(url) for url in urls]
    create(urls[0], derived := f"test_{creator.name}")
    create(urls[0], "after")
    for database in ("before", derived):
        assert [enters(url, database) for url in urls] == [True, False, False]
    assert not enters(urls[2], "after") and enters(urls[2], plain.name)

    # The last release may go on using the cluster, and start it with its own rules.
    spent = home.sandbox()
    with home.as_released():
        late = home.sandbox()
        assert late.value("SELECT 1") == plain.value("SELECT 1") == 1
        spent.ok("delete_database")
    home.run("local", "stop", check=True)  # under root, it cannot signal a server with a new gid
    with home.as_released():
        home.run("local", "start", check=True)
    late_url = late.url()
    urls = [home.on_current_port(url) for url in urls]
    query(urls[0], "DROP DATABASE after")
    create(urls[0], "after")
    assert not enters(late_url, "after") and not enters(urls[2], "after")
    assert home.admin("SELECT 1 FROM pg_roles WHERE starts_with(rolname, %s)", [spent.name]) == []
