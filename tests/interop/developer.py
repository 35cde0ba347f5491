"""A Home that belongs to a given user, who runs pgsandbox and the toolchains in it."""
import contextlib
import json
import os
import pwd
import shutil
import subprocess

from sample_projects import TOOLCHAINS, copy_of
from support.harness import PROGRAM, TIMEOUT, Home


class Developer(Home):
    """Only root can name a `user`. Without one, it is whoever runs the tests."""

    def __init__(self, user=None, **env):
        # In the C locale, Java cannot spell the home's name.
        super().__init__(**TOOLCHAINS, LANG="C.UTF-8", **env)
        self.as_user = {}
        if user:
            account = pwd.getpwnam(user)
            self.as_user = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            self.program = shutil.copy(PROGRAM, self.path)  # the build may be in root's home
            self.give(self.path)

    def give(self, top):
        """Makes a tree the user's, but for the files that are hard links to the tests' own."""
        for path in [top, *top.rglob("*")] if self.as_user else []:
            if path.is_dir() or path.lstat().st_nlink == 1:
                os.lchown(path, self.as_user["user"], self.as_user["group"])

    def start(self, *args, **options):
        return super().start(*args, **self.as_user, **options)

    def unconfined(self, *command, cwd):
        done = subprocess.run(command, cwd=cwd, env=self.environment(), text=True,
                              capture_output=True, timeout=TIMEOUT, **self.as_user)
        assert done.returncode == 0, done.stdout + done.stderr

    @contextlib.contextmanager
    def checkout(self, name):
        """Like copy_of(), but the copy is the user's, and a Git repository."""
        with copy_of(name) as path:
            parent = path.parents[name.count("/")]
            self.give(parent)
            self.unconfined("git", "init", name.split("/")[0], cwd=parent)
            yield path

    def with_database(self, tier, repo, command, *flags):
        """Returns the `command` of the JSON report."""
        done = self.run("with-database", "--result-format", "json", *flags, "--", *command,
                        cwd=repo, env={"PGSANDBOX_ISOLATION": tier})
        report = json.loads(done.stdout)
        assert (report["isolation"], report["command"]["exitCode"]) == (tier, done.returncode)
        return report["command"]
