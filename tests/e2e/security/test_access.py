"""On a managed cluster, what one sandbox creates is closed to the others."""
import pytest

from cases.access import CASES, create, enters
from support.harness import wait_until


@pytest.mark.sampled(2)
@pytest.mark.parametrize("case", CASES)
def test_on_the_installed_major(shared_home, case):
    case(shared_home)


def test_a_cleanup_closes_what_was_created_since(shared_home):
    with shared_home.sandbox(allowCreateDatabase=True) as one, \
            shared_home.sandbox(allowCreateDatabase=True) as other:
        own, stranger = one.url(), other.url()
        create(own, "since")
        shared_home.ok("cleanup_expired", owner="nobody")
        assert (enters(own, "since"), enters(stranger, "since")) == (True, False)


def test_spares_get_the_same_rules_and_a_restart_keeps_them(home):
    def await_spares():
        wait_until(lambda: len(home.admin(
            "SELECT 1 FROM pgsandbox_databases WHERE state = 'spare'")) == 2, "there are spares")
        return {row[0] for row in home.admin(
            "SELECT database_id FROM pgsandbox_databases WHERE state = 'spare'")}

    home.env["PGSANDBOX_POOL_SIZE"] = "2"
    cold = home.sandbox(allowCreateDatabase=True)
    spares = await_spares()
    plain, creator = home.sandbox(), home.sandbox(allowCreateDatabase=True)
    assert plain.id in spares and creator.id in spares | await_spares()
    urls = [box.url() for box in (creator, cold, plain)]
    assert enters(urls[2], plain.name)
    for action in ("stop", "start"):
        home.run("local", action, check=True)
    urls = [home.on_current_port(url) for url in urls]
    create(urls[0], derived := f"test_{creator.name}")
    create(urls[0], "other")
    assert [enters(url, derived) for url in urls] == [True, False, False]
    assert enters(urls[0], "other") and not enters(urls[2], "other")
    for box in (plain, creator):
        box.ok("delete_database")
        assert home.admin("SELECT 1 FROM pg_roles WHERE starts_with(rolname, %s)", [box.name]) == []
    assert creator.name not in next(home.state.rglob("pg_hba.conf")).read_text()
