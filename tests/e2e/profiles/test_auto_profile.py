"""profile "auto" and maxActiveDatabases, on three servers of this file's own."""
import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest

from support.harness import MAJOR, Server, descendants, query, wait_until

PASSWORD = "admin-secret"
MEMORY = "/dev/shm"
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def servers():
    """In memory if there is room: these tests spend most on making and removing files."""
    roomy = os.access(MEMORY, os.W_OK) and shutil.disk_usage(MEMORY).free > 4 << 30
    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        started = [stack.enter_context(server) for server in pool.map(
            lambda _: Server(parent=MEMORY if roomy else None), range(3))]
        yield dict(zip("abc", started))


@pytest.fixture
def urls(servers):
    """A new admin on each, whose own schema holds its metadata."""
    admin = f"lead{next(NUMBERS)}"
    for server in servers.values():
        server.sql(f"CREATE ROLE {admin} LOGIN CREATEDB CREATEROLE PASSWORD '{PASSWORD}';"
                   f"CREATE SCHEMA AUTHORIZATION {admin}")
    return {name: server.url(admin, PASSWORD) for name, server in servers.items()}


def configure(home, profiles, **top):
    path = home.path / f"config{next(NUMBERS)}.json"
    path.write_text(json.dumps({"profiles": profiles, **top}))
    home.env["PGSANDBOX_CONFIG"] = str(path)


def profile(name, url, cap=None, **more):
    return {"name": name, "adminUrl": url, "maxActiveDatabases": cap, **more}


def capped(urls, **caps):
    return [profile(name, urls[name], cap) for name, cap in caps.items()]


def auto(tools, **arguments):
    return tools.ok("create_database", profile="auto", **arguments)


def verdicts(holder):
    """Each profile's verdict, or its code if it was rejected."""
    assert PASSWORD not in json.dumps(holder)
    assert all(entry["reason"] for entry in holder["selection"])
    return {entry["profile"]: entry["code"] or entry["verdict"] for entry in holder["selection"]}


def states(url):
    return sorted(state for state, in query(
        url, "SELECT state FROM pgsandbox_databases WHERE deleted_at IS NULL"))


@contextlib.contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start(server.port)


@contextlib.contextmanager
def holding(url, sql):
    """An open transaction. Its value waits until that blocks someone."""
    with contextlib.closing(psycopg2.connect(url)) as conn:
        conn.cursor().execute(sql)
        yield lambda: wait_until(
            lambda: query(url, "SELECT 1 FROM pg_locks WHERE NOT granted"), "a call is blocked")


@pytest.mark.slow
def test_two_supervisors_fill_three_servers_and_one_stops_midway(home, servers, urls):
    configure(home, capped(urls, a=3, b=4, c=3))
    with home.mcp() as one, home.mcp() as two:
        made = [auto(tools) for tools in (one, two, one, two)]
        assert [each["profile"] for each in made] == ["b", "a", "b", "c"]
        assert verdicts(made[0]) == {"a": "eligible", "b": "chosen", "c": "eligible"}
        assert made[0]["selection"][1]["reason"] == "the most room: 0 active, room for 4"
        assert made[1]["selection"][0]["reason"].startswith("the first of those")

        with stopped(servers["a"]):
            calls = [(tools, tools.begin("create_database", profile="auto"))
                     for tools in (one, two) * 4]
            envelopes = [tools.finish(call) for tools, call in calls]
            assert sorted(e["result"]["profile"] for e in envelopes if e["ok"]) == list("bbcc")
            for error in [e["errors"][0] for e in envelopes if not e["ok"]]:
                assert error["code"] == "no_capacity"
                assert verdicts(error) == {"a": "postgres_connection_failed", "b": "no_capacity",
                                           "c": "no_capacity"}
                assert all(f"\n{name}: " in error["message"] for name in "abc")
            assert (states(urls["b"]), states(urls["c"])) == (["ready"] * 4, ["ready"] * 3)

            on_c = made[3]["databaseId"]
            for tools, extra in ((one, {}), (home, {"profile": "auto"})):
                assert tools.ok("run_sql", databaseId=on_c, sql="SELECT 1 AS n",
                                **extra)["rows"] == [{"n": 1}]
                listing = tools.call("list_databases", profile="auto")
                assert len(listing["result"]["databases"]) == 7
                assert [f["profile"] for f in listing["result"]["failures"]] == ["a"]
                assert "incomplete: profile a" in listing["warnings"][0]
            lost = two.error("delete_database", databaseId=made[1]["databaseId"])
            assert lost["code"] == "postgres_connection_failed"
            assert "Profile a was not searched" in lost["message"]
            assert two.ok("delete_database", databaseId=on_c)["deleted"]
            assert auto(one)["profile"] == "c"
        assert auto(two)["profile"] == "a"


@pytest.mark.slow
def test_each_filter_gives_its_reason(home, servers, urls):
    generous = {"allowedExtensions": ["pageinspect"], "allowCreateDatabase": True}
    configure(home, [
        profile("plain", urls["a"], maxTtlMinutes=10, postgresVersion=str(MAJOR + 1)),
        profile("rich", servers["b"].new_admin("SUPERUSER"), 9, maxActiveDatabasesPerOwner=1,
                **generous),
        profile("wrong", urls["c"].replace(PASSWORD, PASSWORD + "-not"), **generous),
        profile("weak", servers["c"].new_admin(powers=""), **generous)])
    others = {"wrong": "postgres_auth_failed", "weak": "permission_denied"}
    with home.mcp() as mcp:
        assert verdicts(auto(mcp, postgresVersion=MAJOR)) == {
            "plain": "chosen", "rich": "eligible", **others}
        for wish, code in (({"extensions": ["pageinspect"]}, "extension_not_allowed"),
                           ({"allowCreateDatabase": True}, "create_database_not_allowed"),
                           ({"ttlMinutes": 11, "owner": "ann"}, "invalid_ttl")):
            assert verdicts(auto(mcp, **wish)) == {"plain": code, "rich": "chosen", **others}
        for wish, plain, rich in (
                ({"ttlMinutes": 11, "owner": "ann"}, "invalid_ttl", "quota_exceeded"),
                ({"postgresVersion": MAJOR + 1}, "version_mismatch", "version_mismatch"),
                ({"extensions": ["dblink"]}, "extension_not_allowed", "extension_not_allowed"),
                ({"extensions": ["absent"]}, "invalid_extensions", "invalid_extensions")):
            error = mcp.error("create_database", profile="auto", **wish)
            assert error["code"] == "no_capacity"
            assert (verdicts(error)["plain"], verdicts(error)["rich"]) == (plain, rich)
        for wish, code in (({"postgresVersion": "new"}, "invalid_arguments"),
                           ({"extensions": ["a b"]}, "invalid_extensions")):
            assert mcp.error("create_database", profile="auto", **wish)["code"] == code


@pytest.mark.slow
def test_profiles_on_one_server_count_their_own(home, urls):
    configure(home, [profile("x", urls["a"], 1), profile("y", urls["a"], 2),
                     profile("drained", urls["a"], 0)], defaultProfile="auto")
    listed = home.ok("list_profiles")
    assert listed["defaultProfile"] == "auto"
    assert [(p["maxActiveDatabases"], p["default"]) for p in listed["profiles"]] == [
        (1, False), (2, False), (0, False)]
    assert [home.ok("create_database")["profile"] for _ in range(3)] == ["y", "x", "y"]
    error = home.error("create_database")
    assert [entry["activeDatabases"] for entry in error["selection"]] == [1, 2, 0]
    assert len(home.ok("list_databases")["databases"]) == 3
    assert home.ok("list_databases", postgresVersion=MAJOR + 1)["databases"] == []
    assert home.error("list_extensions", profile="auto")["code"] == "ambiguous_selector"

    configure(home, [profile(name, urls["a"]) for name in ("y", "x")])
    assert auto(home)["profile"] == "x"  # without caps, the one with fewest


@pytest.mark.slow
@pytest.mark.parametrize("pool", [0, 3])
def test_the_cap_holds_for_a_named_profile(home, urls, pool):
    url = urls["a"]
    configure(home, [profile("a", url, 2, poolSize=pool)])
    with home.mcp() as one, home.mcp() as two:
        first = one.sandbox()
        wait_until(lambda: states(url).count("spare") == pool, "the pool is full")
        # Each would count one sandbox, and then add its own, were it not for the lock.
        with holding(url, "LOCK pgsandbox_databases IN SHARE MODE"):
            calls = [(tools, tools.begin("create_database")) for tools in (one, two)]
            wait_until(lambda: len(query(url, "SELECT 1 FROM pg_locks WHERE NOT granted")) >= 2,
                       "both calls are blocked")
        codes = [e["code"] for tools, call in calls for e in tools.finish(call)["errors"]]
        assert codes == ["no_capacity"] and states(url).count("ready") == 2

        first.ok("reset_database")
        first.ok("create_template_from_sandbox", templateName="t")
        assert first.error("fork_database", profile="auto")["code"] == "no_capacity"
        assert one.error("create_sandbox_from_template", templateName="t")["code"] == "no_capacity"
        query(url, "UPDATE pgsandbox_databases SET expires_at = now() WHERE database_id = %s",
              [first.id])
        two.ok("create_sandbox_from_template", templateName="t")
        assert first.error("extend_ttl", ttlMinutes=5)["code"] == "no_capacity"


@pytest.mark.slow
def test_a_reset_in_progress_takes_no_place(home, servers, urls):
    configure(home, capped(urls, a=2))
    with home.mcp() as mcp:
        box = mcp.sandbox()
        with holding(servers["a"].url(), f"COMMENT ON DATABASE {box.name} IS 'held'") as blocked:
            reset = mcp.begin("reset_database", databaseId=box.id)
            blocked()
            assert states(urls["a"]) == ["creating", "ready"]
            assert auto(mcp)["selection"][0]["activeDatabases"] == 1
        assert mcp.finish(reset)["ok"]


def test_a_server_that_fills_up_after_the_choice_is_passed_over(home, urls):
    configure(home, capped(urls, a=1, b=1))
    with home.mcp() as mcp:
        expired = mcp.sandbox(profile="a")
        query(urls["a"], "UPDATE pgsandbox_databases SET expires_at = now()")
        with holding(urls["a"], "SELECT pg_advisory_xact_lock(hashtext('a'), hashtext(''))") \
                as blocked:
            call = mcp.begin("create_database", profile="auto")
            blocked()
            query(urls["a"], "UPDATE pgsandbox_databases SET expires_at = now() + '1 hour'")
        assert verdicts(mcp.finish(call)["result"]) == {"a": "no_capacity", "b": "chosen"}
        assert query(urls["a"], "SELECT database_id FROM pgsandbox_databases") == [(expired.id,)]


def test_a_server_that_stops_during_the_creation_is_passed_over(home, servers, urls):
    configure(home, capped(urls, a=2, b=1))
    with home.mcp() as mcp:
        with holding(servers["a"].url(), "COMMENT ON DATABASE template0 IS 'held'") as blocked:
            call = mcp.begin("create_database", profile="auto")
            blocked()
            (role,), = query(urls["a"], "SELECT role_name FROM pgsandbox_databases")
            # The call's own backend first, or the shutdown could release it.
            servers["a"].sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted")
            with stopped(servers["a"]):
                made = mcp.finish(call)["result"]
        assert verdicts(made) == {"a": "postgres_connection_failed", "b": "chosen"}
        assert "left for cleanup_expired" in made["selection"][0]["reason"]
        assert len(mcp.ok("cleanup_expired", profile="auto")["deleted"]) == 1
        assert states(urls["a"]) == [] and states(urls["b"]) == ["ready"]
        assert not servers["a"].sql("SELECT 1 FROM pg_roles WHERE rolname = %s", [role])


@pytest.mark.slow
def test_silent_servers_stall_nothing(home, servers, urls):
    """One never greets; the other freezes while connections to it are kept."""
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute_url = f"postgresql://u:{PASSWORD}@127.0.0.1:{mute.getsockname()[1]}/d"
        configure(home, [*capped(urls, a=9, b=2), profile("mute", mute_url)])
        with home.mcp() as one, home.mcp() as two:
            for tools in (one, two):
                tools.ok("list_databases", profile="a")
            box = two.sandbox(profile="b")
            frozen = [servers["a"].process.pid]
            try:
                os.kill(frozen[0], signal.SIGSTOP)  # first, so that it reaps no child meanwhile
                frozen += descendants(frozen[0])
                for pid in frozen:
                    os.kill(pid, signal.SIGSTOP)
                search = two.begin("delete_database", databaseId=box.id)
                examination, began = two.begin("doctor"), time.monotonic()
                made = auto(one)
                lines = two.finish(examination)["result"]["lines"]
                assert time.monotonic() - began < 6  # the two are waited for together
                assert two.finish(search)["ok"]
            finally:
                for pid in frozen:
                    os.kill(pid, signal.SIGCONT)
    assert verdicts(made) == {"a": "postgres_connection_failed", "b": "chosen",
                              "mute": "postgres_connection_failed"}
    assert all("within 3 s" in made["selection"][i]["reason"] for i in (0, 2))
    assert [line.split()[2] for line in lines if "within 3 s" in line] == ["a:", "mute:"]


@pytest.mark.slow
def test_copies(home, urls):
    configure(home, capped(urls, a=9, b=5, c=7))
    with home.mcp() as mcp:
        box = mcp.sandbox(profile="b")
        box.sql("CREATE TABLE t AS SELECT 7 AS n")
        box.ok("create_template_from_sandbox", templateName="seed", profile="auto")
        assert box.ok("fork_database", profile="auto")["profile"] == "b"
        copy = mcp.ok("create_sandbox_from_template", templateName="seed", profile="auto")
        assert verdicts(copy) == {"a": "template_not_found", "b": "chosen",
                                  "c": "template_not_found"}
        clone = mcp.ok("clone_database", sourceDatabaseUrl=box.url(), profile="auto")
        assert verdicts(clone) == {"a": "chosen", "b": "eligible", "c": "eligible"}
        for made in (copy, clone):
            assert mcp.ok("run_sql", databaseId=made["databaseId"], sql="TABLE t")["rows"] == [
                {"n": 7}]
        checked = mcp.ok("check_migration", templateName="seed", profile="auto",
                         sql="CREATE TABLE u ()")
        assert verdicts(checked)["b"] == "chosen"

        assert mcp.error("clone_database", sourceDatabaseUrl=box.url().replace(box.role, "nobody"),
                         profile="auto")["code"] == "postgres_auth_failed"
        assert mcp.error("create_sandbox_from_template", templateName="absent",
                         profile="auto")["code"] == "template_not_found"
        mcp.ok("create_template_from_sandbox", databaseId=clone["databaseId"], templateName="seed")
        assert [t["profile"] for t in mcp.ok("list_templates", profile="auto")] == ["a", "b"]
        assert mcp.error("delete_template", templateName="seed",
                         profile="auto")["code"] == "ambiguous_selector"
        for where in ("a", "auto"):
            assert mcp.ok("delete_template", templateName="seed", profile=where)["deleted"]


@pytest.mark.slow
def test_workflows(home, urls, tmp_path):
    def run(*flags):
        done = home.run("with-database", "--profile", "auto", "--json", "--cleanup", "keep",
                        "--postgres-version", MAJOR, *flags, "--", "true", cwd=tmp_path)
        return json.loads(done.stdout)

    configure(home, capped(urls, a=1, b=2, c=1))
    assert verdicts(run()) == {"a": "eligible", "b": "chosen", "c": "eligible"}
    (tmp_path / "key").touch()
    built = run("--template", "t", "--template-command", '["psql", "-Xc", "SELECT"]',
                "--template-key", "key")
    assert built["template"]["built"] and verdicts(built)["a"] == "chosen"
    assert run("--template", "t")["provisionErrorCode"] == "no_capacity"

    validate = {"repoPath": str(tmp_path), "command": ["true"], "profile": "auto"}
    assert verdicts(home.ok("validate_schema_change", **validate))["b"] == "chosen"
    (tmp_path / "compose.yaml").write_text(f"services:\n  db:\n    image: postgres:{MAJOR + 1}\n")
    assert verdicts(home.error("validate_schema_change", **validate))["c"] == "version_mismatch"


@pytest.mark.slow
def test_with_database_moves_on_if_its_profile_fills_while_it_builds(home, urls, tmp_path):
    configure(home, capped(urls, a=1, b=1))
    expired = home.sandbox(profile="a")
    revive = "UPDATE pgsandbox_databases SET expires_at = now() + %s WHERE database_id = %s"
    query(urls["a"], revive, ["0 s", expired.id])
    (tmp_path / "build.sh").write_text(
        "psql -Xc ''; touch began; until [ -e go ]; do sleep 0.01; done")
    with home.start("with-database", "--profile", "auto", "--json", "--template", "t",
                    "--template-command", "sh", "--template-command", "build.sh",
                    "--template-key", "build.sh", "--", "true", cwd=tmp_path) as process:
        try:
            wait_until((tmp_path / "began").exists, "the build has begun")
            query(urls["a"], revive, ["1 hour", expired.id])
        finally:
            (tmp_path / "go").touch()
        report = json.loads(process.stdout.read())
    assert process.returncode == 0 and verdicts(report) == {"a": "no_capacity", "b": "chosen"}


@pytest.mark.slow
def test_a_managed_cluster_starts_only_if_it_is_chosen(home, urls):
    configure(home, [{"name": "mine", "managedLocal": True, "poolSize": 0},
                     profile("a", urls["a"], 1)])
    assert verdicts(auto(home)) == {"mine": "unchecked", "a": "chosen"}
    error = home.error("create_database", profile="auto", postgresVersion=99)
    assert verdicts(error)["mine"] == "local_postgres_unavailable"
    assert not list(home.path.rglob("PG_VERSION"))
    assert verdicts(auto(home)) == {"mine": "chosen", "a": "no_capacity"}


@pytest.mark.slow
def test_as_the_default_it_is_ready_if_only_a_managed_cluster_could_serve(home, urls):
    configure(home, [profile("a", urls["a"].replace(PASSWORD, "wrong"), 5),
                     {"name": "mine", "managedLocal": True, "poolSize": 0}], defaultProfile="auto")
    with home.serve() as web:
        (content,) = web.request("resources/read", {"uri": "pgsandbox://capabilities"})[
            "result"]["contents"]
        found = json.loads(content["text"])
        assert found["defaultProfile"] == "auto"
        assert [(each["default"], each["maxActiveDatabases"], each["state"])
                for each in found["servers"]] == [(False, 5, "unavailable"),
                                                  (False, None, "stopped")]
        wait_until(lambda: web.get("/readyz").status == 200, "the cluster has been started")


def test_doctor_logs_in_anew(home, urls):
    configure(home, capped(urls, a=4))
    with home.mcp() as mcp:
        assert any("up to 4 in all" in line for line in mcp.ok("doctor")["lines"])
        mcp.ok("list_databases")
        query(urls["a"], "ALTER ROLE CURRENT_USER PASSWORD 'changed'")
        assert any(line.startswith("fail server: a:") for line in mcp.ok("doctor")["lines"])


def test_with_nothing_configured_it_is_the_managed_cluster(client):
    with client.sandbox(profile="auto") as box:
        assert verdicts(box.created) == {"local": "chosen"}
        assert box.value("SELECT 1", profile="auto") == 1


def test_a_profile_named_auto_is_just_that(home, urls):
    configure(home, [profile("a", urls["a"]), profile("auto", urls["b"], 1)], defaultProfile="auto")
    made = auto(home)
    assert made["profile"] == "auto" and "selection" not in made
    assert home.error("create_database")["code"] == "no_capacity"
    assert home.ok("list_databases", profile="auto")["profiles"] == ["auto"]


def test_the_cap_as_a_variable(home):
    home.env["PGSANDBOX_MAX_ACTIVE_DATABASES"] = "7"
    assert home.ok("list_profiles")["profiles"][0]["maxActiveDatabases"] == 7
    home.env["PGSANDBOX_MAX_ACTIVE_DATABASES"] = "-1"
    error = home.error("list_profiles")
    assert error["code"] == "invalid_config" and "MAX_ACTIVE_DATABASES" in error["message"]
