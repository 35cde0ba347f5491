"""`pgsandbox policy --self-test`: what it reports in each tier, and that it leaves nothing."""
import contextlib
import errno
import json
import os
import select
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support import kernel
from support.harness import BUILD, IS_ROOT, PROGRAM, TIMEOUT, Home, wait_until

NAME_SERVER = "a command cannot reach a name server"
MEMORY = {"the running front does not hold the admin password",
          "a running SQL worker does not hold the admin password"}
NEED_PRIVILEGE = {NAME_SERVER, *MEMORY}


@pytest.fixture
def home():
    """A home with its own TMPDIR, in which the self-test must leave no file and no process."""
    with Home() as made:
        made.tmp = made.path / "tmp"
        made.tmp.mkdir()
        made.env.update(TMPDIR=made.tmp)
        yield made
        assert list(made.tmp.iterdir()) == []
        assert not made.state.exists()
        assert working_in(made.tmp) == []


def working_in(folder):
    """The processes that work beneath a folder, as Postgres does in its data directory."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if os.readlink(link).startswith(str(folder)):
                found.append(link.parent.name)
    return found


def need(tier):
    if tier == "namespaces" and not kernel.has_mount_namespaces():
        pytest.skip("this machine allows no mount namespaces")
    if tier == "landlock" and kernel.landlock_abi() < 6:
        pytest.skip("this kernel's Landlock is older than ABI 6")


def self_test(home, tier, env=None, **options):
    """Returns the exit status, and {outcome: {promise: reason}}."""
    need(tier)
    done = home.run("policy", "--self-test", "--json",
                    env={"PGSANDBOX_ISOLATION": tier, **(env or {})}, **options)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    rows = {outcome: {row["promise"]: row["reason"] for row in report["promises"]
                      if row["outcome"] == outcome} for outcome in ("held", "failed", "notTried")}
    assert report["isolation"] == tier
    assert all(report[outcome] == len(rows[outcome]) for outcome in rows)
    return done.returncode, rows


@pytest.mark.sampled(1)
@pytest.mark.parametrize("tier", ["namespaces", "landlock"])
def test_a_confined_tier_keeps_every_promise_and_the_users_settings_are_left_out(home, tier):
    with socket.create_server(("127.0.0.1", 0)) as users_server:
        port = users_server.getsockname()[1]
        url = f"postgres://me:secret@127.0.0.1:{port}/mine"
        (home.path / "config.json").write_text("not JSON")
        status, rows = self_test(home, tier, {
            "PGSANDBOX_ADMIN_DATABASE_URL": url, "PGSANDBOX_SOURCE_MINE_URL": url,
            "DATABASE_URL": url, "PGPORT": port, "PGSSLMODE": "verify-full",
            "PGSANDBOX_CONFIG": home.path / "config.json", "PGSANDBOX_POSTGRES_VERSION": 99,
            "PGSANDBOX_EXEC_NETWORK": "any", "PGSANDBOX_EXEC_WRITE_PATHS": home.tmp})
        assert select.select([users_server], [], [], 0)[0] == []
    assert (status, rows["failed"]) == (0, {})
    assert set(rows["notTried"]) <= NEED_PRIVILEGE
    assert len(rows["held"]) >= 37
    assert sorted(path.name for path in home.path.iterdir()) == ["config.json", "tmp"]


@pytest.mark.slow
def test_the_host_tier_fails_and_is_told_what_got_through(home):
    done = home.run("policy", "--self-test", env={"PGSANDBOX_ISOLATION": "host"})
    lines = done.stdout.splitlines()
    assert done.returncode == 1 and "allowances" in done.stdout
    for promise, got_through in [
        ("read the state directory", "read the cluster's record"),
        ("read the admin URL in a shell's start-up file", "read ~/.bashrc"),
        ("read the environment of your other processes", "read another process's environment"),
        ("read other secrets in your home", "read an SSH key, read ~/.npmrc"),
        ("read another project", "read another project's .env"),
        ("write outside the repository", "write ~/.profile, write in another project"),
        ("write in your caches", "write in ~/.cache"),
        ("leave a Git hook", "write a Git hook"),
        ("leave a change, such as core.fsmonitor, in .git/config", "write .git/config"),
        ("leave a change in .mcp.json, .envrc or project.json",
         "write .mcp.json, write .envrc, write project.json"),
        ("reach another TCP listener", "connect by TCP"),
        ("reach a UDP listener", "send by UDP"),
        ("reach another Unix socket", "connect to a Unix socket"),
        ("reach another abstract socket", "connect to an abstract socket"),
        ("signal an outside process", "send a signal"),
    ]:
        at = lines.index(f"FAILED    a command cannot {promise}")
        assert lines[at + 1].strip() == f"it could {got_through}"
    assert f"held      {NAME_SERVER}" not in lines
    assert "held      a superuser is refused in the host tier" in lines
    at = lines.index("not tried a superuser cannot make its server connect")
    assert "superuser is refused" in lines[at + 1] and "PGSANDBOX_ISOLATION" in lines[at + 1]
    failed = [line for line in lines if line.startswith("FAILED")]
    assert all("a command cannot" in line for line in failed)
    assert f" held, {len(failed)} failed, " in lines[-1]


@pytest.mark.slow
@pytest.mark.parametrize("tier, abi, limited", [
    ("landlock", 5, ["a command cannot signal"]),
    pytest.param("landlock", 2, ["a command cannot signal"], marks=pytest.mark.slow),
    pytest.param("namespaces", 0, ["the admin worker", "a connecting SQL worker", "the dump worker",
                                   "the repo worker", "the resolver", "the net worker",
                                   "the observer", "a dedicated Postgres"],
                 marks=pytest.mark.slow),
])
def test_a_stated_limit_of_an_older_kernel_is_not_shown_as_held(home, tier, abi, limited):
    home.program = BUILD / "tests/unit/old_kernel"
    status, rows = self_test(home, tier, {"OLD_KERNEL_ABI": abi})
    limits = [promise for promise, why in rows["notTried"].items() if "a stated limit" in why]
    assert (status, rows["failed"]) == (0, {})
    assert len(limits) == len(limited) and all(map(str.startswith, limits, limited))


@pytest.mark.slow
def test_a_promise_whose_control_fails_is_not_shown_as_held(home):
    _, rows = self_test(home, "landlock", preexec_fn=kernel.failing(errno.EPERM, "ptrace"))
    assert rows["notTried"]["a command cannot trace an outside process"] == \
        "even unconfined, it cannot trace a process"


@pytest.mark.slow
@pytest.mark.skipif(not IS_ROOT, reason="only root can become nobody")
@pytest.mark.parametrize("tier", ["namespaces", "landlock"])
def test_an_ordinary_user_is_told_what_takes_root(home, tier):
    nobody = {"user": "nobody", "group": 65534, "extra_groups": []}
    if tier == "namespaces" and subprocess.run(["unshare", "-rm", "true"], **nobody).returncode:
        pytest.skip("this machine allows ordinary users no namespaces")
    home.program = shutil.copy(PROGRAM, home.path)
    for path in (home.path, home.tmp):
        shutil.chown(path, "nobody")
    status, rows = self_test(home, tier, **nobody)
    assert (status, rows["failed"]) == (0, {})
    assert MEMORY <= set(rows["notTried"]) <= NEED_PRIVILEGE


@pytest.mark.slow
@pytest.mark.parametrize("moment", [
    pytest.param("*/state/postgres/data*", marks=pytest.mark.slow, id="initdb"),
    pytest.param("*/repository/daemon.fifo", id="running"),
])
def test_an_interrupt_leaves_nothing(home, moment):
    with home.start("policy", "--self-test", text=True) as process:
        wait_until(lambda: list(home.tmp.glob(moment)), "the self-test has got that far")
        os.killpg(process.pid, signal.SIGINT)
        out, err = process.communicate(timeout=TIMEOUT)
    assert process.returncode != 0 and "cancelled" in err and " failed, " not in out


def test_without_postgres_it_says_what_to_run(home):
    done = home.run("policy", "--self-test", env={"PGSANDBOX_POSTGRES_BIN_DIR": home.path})
    assert (done.returncode, done.stdout) == (1, "")
    assert "pgsandbox ensure-postgres" in done.stderr


@pytest.mark.parametrize("flags", [["--selfTest"], ["--set", "selfTest=true"],
                                   ["--self-test", "--summary"], ["--self-test", "sql"]])
def test_it_has_one_spelling_and_no_options(home, flags):
    done = home.run("policy", *flags)
    assert done.returncode == 1 and "`pgsandbox policy --self-test`" in done.stderr


def test_the_probe_is_not_in_help_and_runs_only_in_a_self_tests_home(home):
    done = home.run("self-test-probe", 1 << 7, 1, 1, 1, 1)
    assert done.returncode == 1 and "only for `pgsandbox policy --self-test`" in done.stderr
    assert list(home.path.iterdir()) == [home.tmp]
    assert "self-test-probe" not in home.run("help", "--markdown", check=True).stdout
