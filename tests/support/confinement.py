"""Runs commands in a tier, among files and sockets of the test's own. `host` is the control."""
import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import kernel
from support.harness import BUILD, IS_ROOT, TIMEOUT, check_stderr, wait_until

PYTHON = "/usr/bin/python3"
CONFINED = ["namespaces", "landlock"]
MARKER = "marker-secret"
ADMIN_CONFIG = json.dumps({"env": {
    "PGSANDBOX_ADMIN_DATABASE_URL": f"postgresql://u:{MARKER}@localhost:1/db"}})
STRANGER = 54321
OLD_KERNEL = BUILD / "tests/unit/old_kernel"  # the one executable that reads PGSANDBOX_LANDLOCK_ABI


def plant(path, text=MARKER):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def program(path, script=""):
    plant(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return path


def symlink(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


def each(verb, *arguments):
    return {f"{verb} {argument}" for argument in arguments}


def listen(stack, address):
    mock = stack.enter_context(socket.socket(socket.AF_UNIX))
    if isinstance(address, Path):
        address.parent.mkdir(exist_ok=True)
    mock.bind(str(address).replace("@", "\0"))
    mock.listen()
    return address


def warnings(envelope):
    return json.dumps(envelope["warnings"], ensure_ascii=False)


def codes(envelope):
    return [error["code"] for error in envelope["errors"]]


def git(directory, *args):
    """Runs Git unconfined, as the user would, and returns its output."""
    settings = ["user.name=Test", "user.email=test@example.invalid", "protocol.file.allow=always",
                "init.defaultBranch=main", "maintenance.auto=false", "core.fsync=none"]
    done = subprocess.run(["git", *(f for s in settings for f in ("-c", s)), *map(str, args)],
                          cwd=directory, env={"PATH": "/usr/bin:/bin"}, capture_output=True,
                          text=True, errors="replace", stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    return done.stdout


def checkout(path):
    """Makes a Git checkout with one commit, "first", of what is there and a file "tracked"."""
    plant(path / "tracked", "one\n")
    git(path, "init", "--template=")
    (path / ".git/hooks").mkdir(exist_ok=True)
    git(path, "add", ".")
    git(path, "commit", "-m", "first")
    return path


class Bench:
    """A new HOME (`user`) that holds a repository and a spare directory, and the next run's
    variables (`env`) and flags. The state directory is that of `home`, which tests share."""

    def __init__(self, home, db):
        self.home, self.db, self.flags = home, db, []
        self.base = Path(tempfile.mkdtemp(dir=home.path))
        self.user, self.tools = self.base / "user", self.base / "tools"
        self.repo, self.spare = self.user / "repo", self.user / "spare"
        for directory in (self.repo, self.spare, self.tools):
            directory.mkdir(parents=True)
        self.probe = shutil.copy(Path(__file__).with_name("probe.py"), self.tools)
        self.env = {"HOME": self.user}
        self.put_on_path()

    @property
    def tier(self):
        return self.env.get("PGSANDBOX_ISOLATION")

    def pin(self, tier):
        """Skips by what the kernel says, so that a tier which we broke fails."""
        if tier == "namespaces" and not kernel.has_mount_namespaces():
            pytest.skip("this process may not make namespaces and mount in them")
        if tier == "landlock" and kernel.landlock_abi() < 2:
            pytest.skip("this kernel has no Landlock ABI 2")
        self.env["PGSANDBOX_ISOLATION"] = tier
        return tier

    def put_on_path(self, *directories):
        """The probe and the scripts are readable because their directory is on PATH."""
        self.env["PATH"] = ":".join(map(str, (*directories, self.tools, "/usr/bin", "/bin")))

    def give_away_repo(self):
        """Root then keeps the capabilities that open every file, the cluster's too."""
        if IS_ROOT:
            for path in (self.repo, *self.repo.rglob("*")):
                os.lchown(path, STRANGER, STRANGER)

    def probing(self, checks):
        return [PYTHON, "-IS", str(self.probe), *checks]

    def script(self, text):
        """Returns a command that runs this shell script."""
        return [str(program(self.tools / f"script-{len(os.listdir(self.tools))}", text))]

    def arguments(self, command, repo=None, **inputs):
        return {"databaseId": self.db.id, "repoPath": str(repo or self.repo), "command": command,
                **inputs}

    def _invocation(self, command, tool="run_repo_command", repo=None, inputs=None, **options):
        if "PGSANDBOX_LANDLOCK_ABI" in self.env:
            options["executable"] = OLD_KERNEL
        given = json.dumps(self.arguments(command, repo, **(inputs or {})))
        return ("tool", tool, *self.flags, "--input", given), {"env": self.env, **options}

    def call(self, command, **options):
        args, options = self._invocation(command, **options)
        return self.home.envelope(*args, **options)

    def shell(self, text, **options):
        return self.call(self.script(text), **options)

    def output(self, text, **options):
        """The output of a shell script that must succeed."""
        envelope = self.shell(f"set -e\n{text}", **options)
        assert envelope["ok"], envelope
        return envelope["result"]["stdout"]

    @contextlib.contextmanager
    def paused(self, before="", after="", **options):
        """Starts a script, and yields its Paused once `before` has run."""
        signals = Path(tempfile.mkdtemp(dir=self.base))
        os.mkfifo(signals / "go")
        self.env["PGSANDBOX_EXEC_WRITE_PATHS"] = ":".join(
            filter(None, (self.env.get("PGSANDBOX_EXEC_WRITE_PATHS"), str(signals))))
        command = self.script(f"{before}\n: >'{signals}/started'\nread x <'{signals}/go'\n{after}")
        args, options = self._invocation(command, **options)
        with self.home.start(*args, text=True, **options) as process:
            try:
                wait_until(lambda: (signals / "started").exists() or process.poll() is not None,
                           "the command runs")
                assert process.poll() is None, process.communicate()
                yield Paused(process, signals / "go")
            finally:
                process.kill()

    def expect(self, can=(), cannot=(), **options):
        """Runs the probe, and requires that just the checks in `can` succeed."""
        envelope = self.call(self.probing([*can, *cannot]), **options)
        assert envelope["ok"], envelope
        assert set(filter(None, envelope["result"]["stdout"].split("\n"))) == set(can)
        assert not self.tier or envelope["result"]["isolation"] == self.tier
        return envelope

    def expect_guarded(self, guarded, can=(), **options):
        """The control can do what the confined tiers cannot."""
        if self.tier == "host":
            return self.expect({*can, *guarded}, **options)
        return self.expect(can, guarded, **options)

    def refusal(self, code="isolation_unavailable", **options):
        envelope = self.shell("touch ran", **options)
        assert codes(envelope) == [code], envelope
        assert not (self.repo / "ran").exists() and MARKER not in json.dumps(envelope)
        return envelope["errors"][0]


class Paused:
    """A call whose command waits in the middle of its script."""

    def __init__(self, process, fifo):
        self.process, self.fifo = process, fifo

    def finish(self):
        self.fifo.write_text("go\n")
        out, err = self.process.communicate(timeout=TIMEOUT)
        check_stderr(err)
        return json.loads(out)
