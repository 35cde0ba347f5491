"""Discovery and its cache, and installing with stand-ins: no real package manager is on PATH."""
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import kernel
from support.harness import BIN_DIR, IS_ROOT, MAJOR, PROGRAM, Home, is_alive, wait_until

FAKE = "77"
APT_INSTALL = "install -y --no-remove -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0"
CREATE = "create --yes --copy --override-channels --channel conda-forge"
COMMAND = ("ensure-postgres", "--json", "--postgres-version", FAKE)
NOISE = "noise-from-the-installer"


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


class Machine:
    """A home, and beside it a folder that the cluster's user can enter, with all of PATH in it."""

    def __init__(self, home, path):
        self.home, self.path = home, path
        self.bin, self.installs, self.prefix = path / "bin", path / "our é", path / "our é" / FAKE
        self.unfinished = self.installs / f"{FAKE}.unfinished"
        home.env.update(PATH=f"{self.bin}:{path}/system/bin",
                        PGSANDBOX_POSTGRES_INSTALL_DIR=self.installs)
        # What the stand-ins install: the real server, under another number.
        script(path / "package/bin/postgres",
               f'[ "$1" = --version ] && echo "postgres (PostgreSQL) {FAKE}.0" && exit\n'
               f'exec {BIN_DIR}/postgres "$@"')
        script(path / "package/bin/initdb", f'exec {BIN_DIR}/initdb "$@"')
        script(self.bin / "sudo", f'echo "$*" >> {path}/sudo-calls; shift; exec env "$@"')

    def stand_in(self, name, then="exit 9", folder=None):
        script((folder or self.bin) / name,
               f'[ "$1" = --version ] && exit\necho "{name} $*" >> {self.path}/calls\n'
               f'env > {self.path}/env; echo {NOISE}; echo {NOISE} >&2\n{then}')

    @property
    def install_package(self):
        return f'[ "$1" = update ] || cp -r {self.path}/package {self.path}/system'

    @property
    def install_conda(self):
        return f"cp -r {self.path}/package {shlex.quote(str(self.prefix))}"

    @property
    def pause(self):
        return (f"echo $$ > {self.path}/pid.new; mv {self.path}/pid.new {self.path}/pid\n"
                f"while [ -d {self.path} ] && [ ! -e {self.path}/go ]; do sleep 0.01; done")

    def paused_pid(self):
        wait_until((self.path / "pid").exists, "the stand-in has paused")
        return int((self.path / "pid").read_text())

    def calls(self, name="calls"):
        return (self.path / name).read_text().splitlines() if (self.path / name).exists() else []

    def versions(self, **env):
        result = self.home.envelope("list_profiles", env=env)["result"]
        return result["availablePostgresVersions"]

    def failure(self, **env):
        envelope = self.home.envelope(*COMMAND, env=env)
        return {**envelope["errors"][0], "handles": envelope["detailHandles"]}


@pytest.fixture
def machine():
    previous = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="pgsb-machine-") as path, Home() as home:
        os.chmod(path, 0o755)
        yield Machine(home, Path(path))
    os.umask(previous)


def listing(home):
    """{major: source}"""
    return {p["postgresVersion"]: p["source"] for p in home.ok("list_profiles")["profiles"][1:]}


# Discovery


@pytest.mark.slow
def test_a_listing_follows_every_change(machine):
    home, copy = machine.home, machine.path / "copy/bin"
    usual = listing(home)
    copy.mkdir(parents=True)
    shutil.copy(BIN_DIR / "postgres", copy)
    shutil.copy(BIN_DIR / "initdb", copy)
    if (BIN_DIR.parent / "lib").exists():
        (copy.parent / "lib").symlink_to(BIN_DIR.parent / "lib")
    home.env[f"PGSANDBOX_POSTGRES_{MAJOR}_BIN_DIR"] = copy
    named = {**usual, str(MAJOR): str(copy)}
    for path, mode in ((copy, 0o777), (copy.parent, 0o600), (copy / "initdb", 0o644)):
        assert listing(home) == named
        path.chmod(mode)
        assert listing(home) == usual
        path.chmod(0o755)
    # The same inode, size and modification time, as a careful copy over it would leave.
    assert listing(home) == named
    before, program = (copy / "postgres").stat(), (copy / "postgres").read_bytes()
    (copy / "postgres").write_bytes(program.replace(b"(PostgreSQL) %d" % MAJOR, b"(PostgreSQL) 77"))
    os.utime(copy / "postgres", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert listing(home) == {**usual, FAKE: str(copy)}
    del home.env[f"PGSANDBOX_POSTGRES_{MAJOR}_BIN_DIR"]
    assert listing(home) == usual
    (machine.path / "system").symlink_to(copy.parent)  # which is on PATH
    assert listing(home) == {**usual, FAKE: str(copy)}
    (copy / "postgres").unlink()
    assert listing(home) == usual


def test_a_version_managers_script_is_asked_every_time(machine):
    script(machine.bin / "postgres", f"cat {machine.path}/chosen")
    script(machine.bin / "initdb", "")
    for major in ("77", "78"):
        (machine.path / "chosen").write_text(f"postgres (PostgreSQL) {major}.1\n")
        assert machine.versions()[-1] == major


def test_a_packages_folder_may_have_any_name(machine):
    if not (Path("/usr/lib/postgresql").is_dir() and IS_ROOT and kernel.has_mount_namespaces()):
        pytest.skip("the system's packages cannot be replaced for this test")
    packages = machine.path / "packages"
    packages.mkdir()

    def versions():
        replace = 'mount --bind "$1" /usr/lib/postgresql && PATH=$0 exec "$2" list-profiles'
        done = subprocess.run(["/usr/bin/unshare", "-m", "/bin/sh", "-c", replace, machine.bin,
                               packages, PROGRAM], capture_output=True, check=True,
                              env=machine.home.environment({"PATH": "/usr/bin:/bin"}))
        return json.loads(done.stdout)["result"]["availablePostgresVersions"]

    assert FAKE not in versions()
    (packages / f"{FAKE}-custom").mkdir()
    assert FAKE not in versions()
    shutil.copytree(machine.path / "package/bin", packages / f"{FAKE}-custom/bin")
    assert FAKE in versions()


# Installing


@pytest.mark.slow
def test_a_package_is_installed_once_and_its_cluster_joins_the_others(machine):
    home = machine.home
    machine.stand_in("apt-get", machine.install_package)
    env = {"PGPASSWORD": "x", "API_TOKEN": "x", "https_proxy": "p"}
    with ThreadPoolExecutor(2) as pool:
        racing = list(pool.map(lambda _: home.run(*COMMAND, env=env, check=True), range(2)))
    assert not any(NOISE in done.stderr for done in racing)
    results = [json.loads(done.stdout)["result"] for done in racing]
    assert {(r["installMethod"], r["installedPackage"]) for r in results} == {
        ("apt-get", "postgresql-77"), (None, None)}
    assert results[0]["port"] == home.record("local-postgres-77.json")["port"]
    assert results[0]["profileName"] == "local-pg77"
    assert "****" in results[0]["adminUrlRedacted"]
    with home.mcp() as mcp:
        with mcp.sandbox(postgresVersion=FAKE) as db:
            assert db.value("SELECT 1") == 1  # found by its id alone
            listed = mcp.ok("list_databases", includeAllVersions=True)["databases"]
            assert [(r["profile"], r["databaseId"]) for r in listed] == [("local-pg77", db.id)]
            assert "local-pg77" in mcp.ok("cleanup_expired", postgresVersion="*")["profiles"]
    assert machine.calls() == ["apt-get update", f"apt-get {APT_INSTALL} postgresql-77"]
    assert all(call.startswith("-n ") for call in machine.calls("sudo-calls"))
    assert bool(machine.calls("sudo-calls")) != IS_ROOT
    assert {line.split("=")[0] for line in machine.calls("env")} - {"PWD", "_", "SHLVL"} == {
        "PATH", "LC_ALL", "DEBIAN_FRONTEND", "https_proxy"}
    assert NOISE in (home.state / "postgres-install.log").read_text()
    plain = home.run("ensure-postgres", "--postgres-version", FAKE, "--no-install", check=True)
    assert [line.split(":")[0] for line in plain.stdout.splitlines()] == [
        "Local Postgres", "Profile", "Data dir", "Socket dir", "Port", "Config", "Admin URL"]


@pytest.mark.parametrize("caller", ["mcp", "shell"])
def test_a_tool_call_never_runs_the_systems_package_manager(machine, caller):
    home = machine.home
    machine.stand_in("apt-get", machine.install_package)
    script(machine.path / "package/bin/initdb", "echo reached initdb; exit 1")
    with home.mcp() as mcp:
        tools = mcp if caller == "mcp" else home
        error = tools.error("ensure_postgres", postgresVersion=FAKE)
        assert error["code"] == "local_postgres_unavailable" and machine.calls() == []
        assert f"`pgsandbox ensure-postgres --postgres-version {FAKE}`" in error["hint"]
        machine.stand_in("micromamba", machine.install_conda)
        plan = tools.ok("ensure_postgres", postgresVersion=FAKE, dryRun=True)["installPlan"]
        assert [route["installMethod"] for route in plan] == ["micromamba"]
        assert "reached initdb" in tools.error("ensure_postgres", postgresVersion=FAKE)["message"]
        mcp.stderr.seek(0)
        assert NOISE.encode() not in mcp.stderr.read()
    assert [call.split()[0] for call in machine.calls()] == ["micromamba"]
    assert machine.calls("sudo-calls") == []


@pytest.mark.parametrize("command", [("setup", "--client", "cursor"),
                                     ("local", "start", "--install-missing")])
def test_a_persons_other_commands_run_it(machine, command):
    machine.stand_in("dnf")
    assert machine.home.run(*command, "--postgres-version", FAKE).returncode == 1
    assert machine.calls() == ["dnf install -y postgresql77-server postgresql77-contrib"]


@pytest.mark.slow
def test_setup_installs_what_is_missing_and_uninstall_removes_it(machine):
    home, copy = machine.home, shutil.copy(PROGRAM, machine.path)
    setup = ("setup", "--client", "cursor", "--postgres-version", FAKE)
    machine.stand_in("micromamba")
    failed = home.run(*setup)
    assert failed.returncode == 1 and "postgres-install.log" in failed.stderr
    assert not (home.path / ".cursor").exists()
    machine.stand_in("micromamba", machine.install_conda)
    said = home.run(*setup, check=True).stdout
    assert "Installed: postgresql=77" in said and "profile local-pg77" in said
    assert NOISE not in said and machine.prefix.exists()
    entry = json.loads((home.path / ".cursor/mcp.json").read_text())["mcpServers"]["pgsandbox"]
    assert entry["env"]["PGSANDBOX_POSTGRES_INSTALL_DIR"] == str(machine.installs)
    assert home.run("uninstall", "--yes", executable=copy, check=True).stderr == ""
    assert not home.state.exists() and list(machine.installs.iterdir()) == []


@pytest.mark.sampled(2)
@pytest.mark.parametrize("name, arguments", [
    ("dnf", "install -y postgresql77-server postgresql77-contrib"),
    ("yum", "install -y postgresql77-server postgresql77-contrib"),
    ("zypper", "--non-interactive install postgresql77-server postgresql77-contrib"),
    ("micromamba", CREATE + " --prefix {} postgresql=77"),
    ("mamba", CREATE + " --prefix {} postgresql=77"),
    ("conda", CREATE + " --no-default-packages --prefix {} postgresql=77"),
])
def test_a_failure_gives_the_end_of_the_output(machine, name, arguments):
    machine.stand_in(name, "seq 5000; echo at https://me:hunter2@proxy.invalid/x; exit 9")
    error = machine.failure()
    assert machine.calls() == [f"{name} {arguments.format(machine.prefix)}"]
    assert (error["code"], error["requestedVersion"]) == ("local_postgres_install_failed", FAKE)
    assert f"{name}: it exited with 9" in error["message"] and "hunter2" not in json.dumps(error)
    (handle,) = error["handles"]
    assert handle["installMethod"] == name and len(handle["installerOutput"]) == 4000
    assert handle["installerOutput"].endswith("5000\nat https://**********@proxy.invalid/x")
    assert not list(machine.installs.glob("*"))


@pytest.mark.parametrize("name, arguments", [
    ("apt-get", f"{APT_INSTALL} postgresql"),
    ("dnf", "install -y postgresql-server postgresql-contrib"),
    ("pacman", "-S --needed --noconfirm postgresql"),
])
def test_any_major_is_the_unversioned_package(machine, name, arguments):
    debians = str(BIN_DIR).startswith("/usr/lib/postgresql/")
    if not (debians and IS_ROOT and kernel.has_mount_namespaces()):
        pytest.skip("the system's Postgres cannot be hidden from this test")
    machine.stand_in(name)
    hide = 'mount -t tmpfs none /usr/lib/postgresql && PATH=$0 exec "$@"'
    subprocess.run(["/usr/bin/unshare", "-m", "/bin/sh", "-c", hide, machine.bin, PROGRAM,
                    "ensure-postgres"], env=machine.home.environment({"PATH": "/usr/bin:/bin"}),
                   capture_output=True)
    assert machine.calls()[-1] == f"{name} {arguments}"


@pytest.mark.parametrize("name, then", [("apt-get", "exit 100"), ("dnf", ""), ("pacman", "")])
def test_conda_forge_steps_in(machine, name, then):
    machine.stand_in(name, then)
    machine.stand_in("micromamba", machine.install_conda)
    script(machine.path / "package/bin/initdb", "echo reached initdb; exit 1")
    assert "reached initdb" in machine.failure()["message"]
    assert any(call.startswith(name) for call in machine.calls()) == (name != "pacman")
    assert FAKE in machine.versions() and not machine.unfinished.exists()


def test_a_dry_run_and_no_install_run_nothing(machine):
    home = machine.home
    machine.stand_in("apt-get")
    machine.stand_in("mamba")
    printed = home.run("ensure-postgres", "--postgres-version", FAKE, "--dry-run").stdout
    assert f"State root: {home.state}\n" in printed and f"{APT_INSTALL} postgresql-77\n" in printed
    assert f"--prefix '{machine.prefix}' postgresql=77\n" in printed
    assert home.ok("ensure_postgres", dryRun=True)["alreadyInstalled"]
    for arguments, code in ((["--postgres-version", FAKE, "--no-install"], "unavailable"),
                            (["--postgres-version", "12"], "unavailable"),
                            (["--postgres-version", "; id"], "invalid_arguments")):
        assert code in home.envelope("ensure-postgres", "--json", *arguments)["errors"][0]["code"]
    assert "only with start" in home.run("local", "stop", "--install-missing").stderr
    assert "nothing was installed" in machine.failure(PGSANDBOX_POSTGRES_BIN_DIR="/none")["hint"]
    assert machine.calls() == [] and os.listdir(home.state) == [] and not machine.installs.exists()


def test_no_program_comes_from_where_a_command_may_write(machine):
    home = machine.home
    folders = [home.path / name for name in ("relative", "git/bin", "node/bin", ".cache/bin",
                                             "given/bin", "open", "plain/venv/bin", "real")]
    for folder in folders:
        machine.stand_in("apt-get", folder=folder)
        machine.stand_in("micromamba", folder=folder)
    (home.path / "git/.git").mkdir()
    (home.path / "node/package.json").touch()
    (home.path / "open").chmod(0o777)
    (machine.bin / "conda").symlink_to(home.path / "git/bin/micromamba")
    (home.path / "plain/venv/pyvenv.cfg").touch()
    machine.stand_in("mamba", folder=home.path / "tools")  # which a caller may call a repository
    (machine.bin / "mamba").symlink_to(home.path / "tools/mamba")
    env = {"PGSANDBOX_EXEC_WRITE_PATHS": "~/given"}
    path = ":".join(map(str, ["relative", "", *folders[1:-1], machine.bin]))
    error = machine.failure(PATH=path, **env)
    assert error["code"] == "local_postgres_unavailable" and machine.calls() == []
    assert "found no apt-get" in error["message"] and "found no micromamba" in error["message"]
    assert machine.failure(PATH=f"{path}:{folders[-1]}", **env)["handles"][0]["installerOutput"]


def test_conda_takes_no_folder_that_is_unsafe_or_not_ours(machine):
    machine.stand_in("micromamba", machine.install_conda)
    (machine.path / "repo/.git").mkdir(parents=True)
    cases = {"relative": "absolute", machine.path / "repo/pg": "repository", "~/.cache/pg": "cache",
             machine.installs: "is not ours", **({"~/pg": "cannot enter"} if IS_ROOT else {})}
    script(machine.prefix / "mine", "")
    for folder, why in cases.items():
        assert why in machine.failure(PGSANDBOX_POSTGRES_INSTALL_DIR=folder)["message"]
    assert machine.calls() == [] and os.listdir(machine.prefix) == ["mine"]


def test_a_cancelled_conda_is_ended_and_leaves_nothing(machine):
    machine.stand_in("micromamba", f"{machine.install_conda}\n{machine.pause}")
    with machine.home.mcp() as mcp:
        call = mcp.begin("ensure_postgres", postgresVersion=FAKE)
        pid = machine.paused_pid()
        assert FAKE not in mcp.ok("list_profiles")["availablePostgresVersions"]
        mcp.cancel(call)
        wait_until(lambda: not os.listdir(machine.installs), "the remains are gone")
    assert not is_alive(pid)


@pytest.mark.slow
def test_what_a_killed_installer_left_is_never_used_and_is_replaced(machine):
    home = machine.home
    machine.stand_in("micromamba", f"{machine.install_conda}\n{machine.pause}")
    with home.mcp() as mcp:
        call = mcp.begin("ensure_postgres", postgresVersion=FAKE)
        pid = machine.paused_pid()
        installer = int(kernel.status(pid)["PPid"])
        assert Path(f"/proc/{installer}/comm").read_text() == "pgsb-install\n"
        os.kill(installer, signal.SIGKILL)
        assert mcp.finish(call)["errors"][0]["code"] == "worker_failed"
    wait_until(lambda: not is_alive(pid), "the stand-in has ended too")
    assert (machine.prefix / "bin/postgres").exists() and FAKE not in machine.versions()
    (machine.prefix / "leftover").touch()
    (machine.path / "go").touch()
    done = home.run("local", "start", "--install-missing", "--postgres-version", FAKE, check=True)
    assert done.stdout.startswith("Installed: postgresql=77 (micromamba)\nLocal Postgres: running")
    assert os.listdir(machine.installs) == [FAKE] and not (machine.prefix / "leftover").exists()


def test_a_system_package_is_finished_though_the_client_kills_us(machine):
    home = machine.home
    script(machine.path / "package/bin/initdb", "echo reached initdb; exit 1")
    machine.stand_in("dnf", f"{machine.pause}\n{machine.install_package}")
    with home.start("ensure-postgres", "--postgres-version", FAKE) as first:
        pid = machine.paused_pid()
        os.killpg(first.pid, signal.SIGKILL)
        assert first.communicate() == (b"", b"")  # and nothing holds the client's pipes
    with home.mcp() as mcp:
        call = mcp.begin_request("tools/call", {"name": "ensure_postgres",
                                                "arguments": {"postgresVersion": FAKE},
                                                "_meta": {"progressToken": 1}})
        assert mcp.next_message()["params"]["message"] == "Waiting for another installation"
        assert is_alive(pid)
        (machine.path / "go").touch()
        assert "reached initdb" in mcp.finish(call)["errors"][0]["message"]
    assert len(machine.calls()) == 1
