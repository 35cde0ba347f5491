"""The oldest and the newest Postgres that we support, and the installed one."""


def test_the_smoke_test_passes(any_major_home):
    done = any_major_home.run("smoke-test", check=True)
    assert done.stdout.splitlines()[-1].startswith("Smoke test: PASS (")
    with any_major_home.sandbox() as box:
        major = box.value("SELECT current_setting('server_version_num')::int / 10000")
    assert major == any_major_home.major
