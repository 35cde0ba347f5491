"""The command line."""


def test_smoke_test_passes_and_leaves_nothing(home):
    done = home.run("smoke-test", check=True)
    assert done.stdout.count("PASS ") == 6
    assert done.stdout.splitlines()[-1].startswith("Smoke test: PASS (")
    assert home.ok("list_databases", includeExpired=True)["databases"] == []
