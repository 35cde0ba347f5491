"""The running processes are confined, and the admin credential is in one of them only."""
import contextlib
import errno
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support import kernel
from support.harness import (IS_ROOT, PROGRAM, ROOT, SANITIZED, TIMEOUT, Home, descendants, query,
                             wait_until)
from support.marker import MARKER, pieces, unless_sanitized


@pytest.fixture(autouse=True)
def no_refill(shared_home):
    """A drop that an earlier test left would start one more admin worker, which comes and goes."""
    shared_home.ok("cleanup_expired")


@contextlib.contextmanager
def busy(mcp, as_admin):
    """Yields a sandbox and {comm: [pid]} while a SQL worker is in the middle of a query."""
    with mcp.sandbox() as db:
        call = mcp.begin("run_sql", databaseId=db.id, sql="SELECT pg_sleep(600)")
        wait_until(lambda: as_admin("SELECT 1 FROM pg_stat_activity WHERE usename = %s "
                                    "AND wait_event = 'PgSleep'", [db.role]), "the query runs")
        processes = {"pgsandbox": [mcp.process.pid]}
        for pid, comm in descendants(mcp.process.pid).items():
            processes.setdefault(comm, []).append(pid)
        try:
            yield db, processes
        finally:
            mcp.cancel(call)


def assert_only_admin_holds(secret, processes):
    for comm in ("pgsb-front", "pgsb-sql"):
        for pid in processes[comm]:
            assert kernel.memory_holds(pid, pieces(secret)) == set(), comm
    for pid in processes["pgsb-admin"]:  # the control: the search does find it
        assert kernel.memory_holds(pid, pieces(secret)) == pieces(secret)
    for pid in sum(processes.values(), []):
        assert secret.encode() not in Path(f"/proc/{pid}/cmdline").read_bytes()
        if IS_ROOT:
            assert secret.encode() not in Path(f"/proc/{pid}/environ").read_bytes()


@pytest.mark.sampled(3)
@unless_sanitized
@pytest.mark.parametrize("route", ["variable", "flag", "flag=", "config", "PGPASSWORD", "pgpass"])
def test_admin_password_reaches_only_the_admin_worker(home, server, route):
    url = server.new_admin(password=MARKER)
    bare = url.replace(":" + MARKER, "")
    config = home.path / "config.json"
    config.write_text(json.dumps({"profiles": [{"name": "one", "adminUrl": url}]}))
    (home.path / ".pgpass").write_text(f"*:*:*:*:{MARKER}\n" if route == "pgpass" else "")
    (home.path / ".pgpass").chmod(0o600)
    args, env = {
        "variable": ([], {"PGSANDBOX_ADMIN_DATABASE_URL": url}),
        "flag": (["--admin-url", url], {}),
        "flag=": (["--admin-url=" + url], {}),
        "config": ([], {"PGSANDBOX_CONFIG": config}),
        "PGPASSWORD": (["--admin-url", bare], {"PGPASSWORD": MARKER}),
        "pgpass": (["--admin-url", bare], {}),
    }[route]
    with home.mcp(args=["mcp", *args], env=env, **kernel.readable()) as mcp:
        assert MARKER not in json.dumps(mcp.call("list_profiles"))
        with busy(mcp, server.sql) as (_, processes):
            assert_only_admin_holds(MARKER, processes)
            assert kernel.memory_holds(mcp.process.pid, pieces(MARKER)) == set()


@unless_sanitized
def test_a_copy_in_another_variable_is_wiped_from_the_children(home, server):
    url = server.new_admin(password=MARKER)
    env = {"PGSANDBOX_ADMIN_DATABASE_URL": url, "DATABASE_URL": url}
    with home.mcp(env=env, **kernel.readable()) as mcp, busy(mcp, server.sql) as (_, processes):
        del processes["pgsandbox"]  # which keeps the variables that are not ours
        assert_only_admin_holds(MARKER, processes)


def test_managed_and_sandbox_passwords_go_round_the_front(shared_home):
    with shared_home.mcp(**kernel.readable()) as mcp, \
            busy(mcp, shared_home.admin) as (db, processes):
        assert_only_admin_holds(re.search(r":(\w{64})@", shared_home.record()["adminUrl"])[1],
                                processes)
        url = shared_home.ok("get_connection_string", databaseId=db.id,
                             includeCredentials=True)["connectionString"]
        password = re.search(r":(\w{64})@", url)[1]
        assert query(url, "SELECT current_user") == [(db.role,)]
        assert kernel.memory_holds(processes["pgsb-front"][0], pieces(password)) == set()
        assert kernel.memory_holds(processes["pgsb-sql"][0], {password}) == {password}


def test_the_front_does_not_map_libpq(shared_home):
    with shared_home.mcp(**kernel.readable()) as mcp, \
            busy(mcp, shared_home.admin) as (_, processes):
        assert {comm for comm, pids in processes.items()
                if "libpq" not in Path(f"/proc/{pids[0]}/maps").read_text()} == {"pgsb-front"}


def test_running_processes_match_their_policies(shared_home, mcp):
    roles = {role["process"]: role
             for role in json.loads(shared_home.run("policy", "--json").stdout)["roles"]}
    inherited = int(kernel.status(os.getpid())["Seccomp_filters"])
    with busy(mcp, shared_home.admin) as (_, processes):
        assert set(processes) == {"pgsandbox", "pgsb-front", "pgsb-admin", "pgsb-sql"}
        for comm in ("pgsb-front", "pgsb-admin", "pgsb-sql"):
            pid = processes[comm][0]
            status = kernel.status(pid)
            assert status["NoNewPrivs"] == "1"
            assert int(status["Seccomp_filters"]) == inherited + len(roles[comm]["phases"])
            for kind in ("CapEff", "CapPrm", "CapInh", "CapAmb", *(["CapBnd"] * IS_ROOT)):
                assert int(status[kind], 16) == 0, (comm, kind)
            assert re.search(r"Max core file size +0 +0", Path(f"/proc/{pid}/limits").read_text())


@unless_sanitized
@pytest.mark.parametrize("tier", ["auto", "landlock", "host"])
def test_the_processes_beside_a_command_hold_nothing(shared_home, tmp_path, tier):
    if tier != "host" and kernel.landlock_abi() < 2:
        pytest.skip("this kernel has no Landlock ABI 2")
    inherited = int(kernel.status(os.getpid())["Seccomp_filters"])
    env = {"PGSANDBOX_ISOLATION": tier, "API_TOKEN": MARKER}
    with shared_home.start("with-database", "--", "sh", "-c", "echo $PGPASSWORD >secret; echo; cat",
                           env=env, cwd=tmp_path, **kernel.readable()) as process:
        try:
            process.stdout.readline()
            secrets = pieces(MARKER) | pieces((tmp_path / "secret").read_text().strip())
            (outer,) = [pid for pid, comm in descendants(process.pid).items() if comm == "pgsb-exec"
                        and kernel.status(pid)["PPid"] == str(process.pid)]
            wait_until(lambda: list(descendants(outer).values()).count("pgsb-exec") == 1,
                       "the resolver, which the exec worker forks, has taken its own name")
            family = {comm: pid for pid, comm in descendants(outer).items()}
            assert kernel.memory_holds(family["pgsb-exec"], secrets) == secrets  # the control
            (front,) = [pid for pid, comm in descendants(process.pid).items()
                        if comm == "pgsb-front"]
            assert kernel.memory_holds(front, secrets) == set()
            for pid in [outer] + ([] if tier == "host" else [family["pgsb-resolver"]]):
                wait_until(lambda: int(kernel.status(pid)["Seccomp_filters"]) == inherited + 1,
                           "the process has its filter")
                assert kernel.status(pid)["NoNewPrivs"] == "1"
                assert kernel.memory_holds(pid, secrets) == set()
                dac_override_and_fowner = 0b1010 if pid == outer else 0
                assert int(kernel.status(pid)["CapPrm"], 16) & ~dac_override_and_fowner == 0
        finally:
            process.communicate(timeout=TIMEOUT)


def test_same_user_cannot_read_the_processes(shared_home, mcp):
    def can_read(pid):
        drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if IS_ROOT else []
        script = f"head -c 1 /proc/{pid or '$$'}/environ; exit $?"
        return subprocess.run([*drop, "sh", "-c", script], capture_output=True).returncode == 0
    assert can_read(None)
    with busy(mcp, shared_home.admin) as (_, processes):
        assert not any(map(can_read, sum(processes.values(), [])))


@pytest.mark.skipif(not IS_ROOT, reason="only root can list an untraceable process's descriptors")
def test_children_keep_only_their_own_descriptors(shared_home):
    with open(shared_home.path / "inherited", "w") as extra:
        with shared_home.mcp(pass_fds=[extra.fileno()]) as mcp:
            with busy(mcp, shared_home.admin) as (_, processes):
                held = {comm: [os.readlink(fd) for fd in Path(f"/proc/{pids[0]}/fd").iterdir()
                               if int(fd.name) > 2] for comm, pids in processes.items()}
    assert any("secrets" in target for target in held["pgsandbox"])
    assert [target.split(":")[0] for target in held["pgsb-sql"]] == ["socket"] * 3
    assert {target.split(":")[0] for target in held["pgsb-front"]} == {"socket", "anon_inode"}
    assert not any("inherited" in target for target in held["pgsb-admin"])


def test_policy_prints_the_tables_in_the_source(home):
    report = json.loads(home.run("policy", "--json", check=True).stdout)
    text = home.run("policy", check=True).stdout
    for role in report["roles"]:
        source = (ROOT / "policy" / f"{role['role']}.c").read_text()
        calls = [row for phase in role["phases"]
                 for row in phase["syscalls"] + phase.get("syscallsOverHttp", [])
                 if not row["reason"].startswith("sanitizer")]
        rows = re.findall(r'{ ("[\w\s"]+"),\s+(?:ALLOW|REFUSE|DENY|ABSENT|PRETEND|ASK)', source)
        assert [row["name"] for row in calls] == re.findall(r"\w+", " ".join(rows))
        assert role["phases"] or role["unfiltered"]
        for row in calls + role["verbs"] + role["limits"]:
            assert row["reason"] and row["reason"] in text
    assert [r["role"] for r in json.loads(home.run("policy", "sql", "--json").stdout)["roles"]] \
        == ["sql"]
    unknown = home.run("policy", "nonesuch")
    assert unknown.returncode == 1 and "supervisor, front, admin, sql" in unknown.stderr


def test_the_summary_is_one_screen_and_agrees_with_the_tables(home):
    roles = json.loads(home.run("policy", "--json", check=True).stdout)["roles"]
    rows = json.loads(home.run("policy", "--summary", "--json", check=True).stdout)["roles"]
    lines = home.run("policy", "--summary", check=True).stdout.splitlines()
    powers = ("opensFiles", "connects", "listens", "runsPrograms")
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert [(row["role"], row["holds"]) for row in rows] == [(r["role"], r["holds"]) for r in roles]
    for role, row in zip(roles, rows):
        cells = [row["role"], row["filter"], row["calls"], *map(row.get, powers), row["holds"]]
        assert " ".join(map(str, filter(None, cells))) in [" ".join(x.split()) for x in lines]
        assert (row["filter"] == "none") == bool(role["unfiltered"])
        if row["filter"] == "allow" and not SANITIZED:
            first = role["phases"][0]
            calls = first["syscalls"] + first.get("syscallsOverHttp", [])
            assert row["calls"] == len({c["name"] for c in calls if c["action"] == "allow"})
    shown = {row["role"]: " ".join([row["filter"], *map(row.get, powers)]) for row in rows}
    assert shown["supervisor"] == "none yes yes yes yes"
    assert shown["front"] == "allow no no serve no"
    assert shown["admin"] == "allow yes yes no no"
    assert shown["sql"] == "allow some some no no"
    assert shown["dump"] == "allow yes some no yes"
    assert shown["exec"] == "deny yes asks asks yes"
    assert shown["dedicated"] == "allow yes no yes yes"
    assert "listens only on the sockets that it is given" in " ".join(lines)
    one = json.loads(home.run("policy", "sql", "--summary", "--json", check=True).stdout)
    assert one["roles"] == [row for row in rows if row["role"] == "sql"]


def test_every_reason_stands_alone(home):
    """Reviewers grep and sort the rows, so none may refer to its neighbour."""
    texts = re.findall(r'"(?:reason|title)":"([^"]*)"', home.run("policy", "--json").stdout)
    leans = re.compile(r"\b(the same|ditto|likewise|above|below|these|those(?! in )|"
                       r"that (file|flag|folder|worker|copy|thread))\b|^(and|or|nor|but|also)\b",
                       re.IGNORECASE)
    assert len(texts) > 500
    assert [text for text in texts if leans.search(text)] == []


def test_a_kernel_without_landlock_is_reported_and_works(shared_home):
    old = kernel.failing(errno.ENOSYS, "landlock_create_ruleset")
    assert "NOT enforced" in shared_home.run("policy", preexec_fn=old, check=True).stdout
    report = json.loads(shared_home.run("policy", "--json", preexec_fn=old).stdout)
    assert report["landlock"] == {"available": False, "abi": 0}
    assert shared_home.run("smoke-test", preexec_fn=old).returncode == 0


@pytest.mark.parametrize("syscalls, named", [
    (["seccomp"], "seccomp"),
    (["capset"], "capabilities"),
    (["landlock_restrict_self"], "Landlock"),
])
def test_a_policy_that_cannot_be_applied_is_an_error(syscalls, named):
    with Home() as home:
        if named == "Landlock" and "NOT enforced" in home.run("policy").stdout:
            pytest.skip("this kernel has no Landlock")
        done = home.run("create-database", preexec_fn=kernel.failing(errno.EPERM, *syscalls))
        assert done.returncode == 1 and named in done.stderr
        assert not home.state.exists()


def test_a_worker_whose_policy_fails_does_no_work(home):
    if "NOT enforced" in home.run("policy").stdout:
        pytest.skip("this kernel has no Landlock")
    # The front has no path rules, so only workers meet this failure.
    envelope = home.envelope("create-database",
                             preexec_fn=kernel.failing(errno.EPERM, "landlock_add_rule"))
    assert envelope["errors"][0]["code"] == "policy_failed"
    assert list(home.state.iterdir()) == []


def test_the_executable_is_hardened():
    elf = subprocess.check_output(["readelf", "-W", "-d", "-l", "--dyn-syms", PROGRAM], text=True)
    assert re.search(r"Flags: NOW PIE", elf) and "GNU_RELRO" in elf and "__stack_chk_fail" in elf
    assert re.search(r"GNU_STACK .* RW ", elf)
