"""Looks at a home's managed cluster from outside, and damages it."""
import contextlib
import json
import os
import signal
from pathlib import Path

from support.harness import is_alive, query, wait_until

RECORD = "local-postgres.json"
FAKE_MAJOR = "77"


def fake_install(path, initdb="exit 1", postgres=f"echo 'postgres (PostgreSQL) {FAKE_MAJOR}.0'"):
    path.mkdir(parents=True)
    for name, script in (("postgres", postgres), ("initdb", initdb)):
        (path / name).write_text(f"#!/bin/sh\n{script}\n")
        (path / name).chmod(0o755)
    path.chmod(0o755)
    path.parent.chmod(0o755)
    return path


def data_dir(home):
    return home.state / "postgres/data"


def postmaster(home):
    return int((data_dir(home) / "postmaster.pid").read_text().split("\n")[0])


def processes_in(directory):
    """{pid: parent} of the processes that work in a directory, as all of a server's do."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.path.samefile(process / "cwd", directory):
                fields = (process / "stat").read_text().rpartition(") ")[2].split()
                found[int(process.name)] = int(fields[1])
    return found


def assert_one_healthy_cluster(home):
    with home.sandbox() as sandbox:
        assert query(sandbox.url(), "SELECT current_user") == [(sandbox.role,)]
    running = processes_in(data_dir(home))
    assert [pid for pid, parent in running.items() if parent not in running] == [postmaster(home)]
    assert home.record()["phase"] == "started"


def local(home, *args, **options):
    """What `pgsandbox local` prints, as {label: value}."""
    lines = home.run("local", *args, check=True, **options).stdout.splitlines()
    return dict(line.split(": ", 1) for line in lines if ": " in line)


def local_error(home, *args, **options):
    (error,) = home.envelope("local", *args, "--json", **options)["errors"]
    return error


def edit_record(home, **changes):
    (home.state / RECORD).write_text(json.dumps({**home.record(), **changes}))


@contextlib.contextmanager
def restored(path):
    """Yields a file's text, and puts it back afterwards."""
    text = path.read_text()
    try:
        yield text
    finally:
        path.touch(0o600)
        path.write_text(text)


def kill_postmaster(home):
    pid = postmaster(home)
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid), "the postmaster is dead")
    return pid
