"""with-database runs without fsync, in a cluster of its own, which becomes durable if kept."""
import json
import signal

import pytest

from support.harness import Home, Sandbox, postmasters, query, wait_until

pytestmark = pytest.mark.halved

FACTS = ["psql", "-Atc", "SELECT current_setting('fsync'), current_setting('is_superuser'), "
         "current_setting('work_mem'), "
         "(SELECT count(*) FROM pg_database WHERE datname = 'pgsandbox')"]


def run(home, repo, *flags, command=FACTS, **options):
    done = home.run("with-database", "--result-format", "json", *flags, "--", *command, cwd=repo,
                    **options)
    return json.loads(done.stdout)


def test_it_gets_a_plain_role_unless_it_asks(shared_home, tmp_path):
    report = run(shared_home, tmp_path)
    assert (report["status"], report["command"]["stdout"]) == ("succeeded", "off|off|4MB|0\n")
    assert postmasters(shared_home.cluster_of(report["sandbox"]["databaseId"])) == []
    assert run(shared_home, tmp_path, "--superuser", "--server-setting",
               "work_mem=5MB")["command"]["stdout"] == "off|on|5MB|0\n"


def test_a_sandbox_that_is_kept_becomes_durable(shared_home, tmp_path):
    report = run(shared_home, tmp_path, "--cleanup", "on-success", command=[
        "sh", "-c", "psql -c 'CREATE UNLOGGED TABLE t AS SELECT 1' -c 'SHOW port' -Atq; exit 1"])
    with Sandbox(shared_home, {**report["sandbox"], "roleName": None}) as box:
        assert query(box.url(), "SELECT *, current_setting('fsync'), current_setting('port') "
                     "FROM t") == [(1, "on", report["command"]["stdout"].strip())]


def test_at_the_limit_it_uses_the_managed_cluster(shared_home, tmp_path):
    env = {"PGSANDBOX_MAX_DEDICATED": 0}
    assert run(shared_home, tmp_path, env=env)["command"]["stdout"] == "on|off|4MB|1\n"
    assert run(shared_home, tmp_path, "--superuser",
               env=env)["provisionErrorCode"] == "dedicated_unavailable"


def test_the_users_settings_hold_and_a_killed_run_is_kept_durably(tmp_path):
    with Home(PGSANDBOX_DURABLE=None) as home:
        home.run("local", "init", check=True)
        home.run("local", "start", env={"PGSANDBOX_LISTEN_ADDRESSES": "127.0.0.2"}, check=True)
        with open(home.state / "postgres/data/postgresql.conf", "a") as settings:
            settings.write("work_mem = '6MB'\nlog_destination = 'stderr'\n")
        assert run(home, tmp_path)["command"]["stdout"] == "off|off|6MB|0\n"
        run(home, tmp_path, command=["psql", "-c", "SELECT logged_mistake"])
        assert "logged_mistake" in (home.state / "postgres/postgres.log").read_text()

        with home.start("with-database", "--cleanup", "keep", "--", "sh", "-c",
                        "echo ready; sleep 60", cwd=tmp_path) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGKILL)
        home.admin("UPDATE pgsandbox_databases SET created_at = now() - interval '1 minute' "
                   "WHERE state = 'ready'")
        (kept,) = home.ok("list_databases")["databases"]
        box = Sandbox(home, kept)
        wait_until(lambda: box.value("SHOW fsync") == "on", "its hold is seen to have ended")
        assert query(box.url(), "SELECT 1", host="127.0.0.2") == [(1,)]


@pytest.mark.slow
def test_a_template_that_it_builds_is_an_ordinary_one(shared_home, tmp_path):
    (tmp_path / "schema.sql").write_text("CREATE TABLE t AS SELECT 1 AS n")
    flags = ["--template", "one_command", "--template-key", "schema.sql", "--template-command",
             '["psql", "-f", "schema.sql"]']
    for built in (True, False):
        report = run(shared_home, tmp_path, *flags, command=["psql", "-Atc", "TABLE t"])
        assert (report["command"]["stdout"], report["template"]["built"],
                report["template"]["method"]) == ("1\n", built, "native")
    with Sandbox(shared_home, shared_home.ok("create_sandbox_from_template",
                                             templateName="one_command")) as box:
        assert "dedicated" not in box.created and box.value("TABLE t") == 1
    shared_home.ok("delete_template", templateName="one_command")
