"""Makes dumps with the real pg_dump, and loads them."""
import subprocess

from support.harness import BIN_DIR, Sandbox, Server


def dump(url, *flags, program="pg_dump"):
    return subprocess.check_output([BIN_DIR / program, "--dbname", url, *map(str, flags)],
                                   env={"PGPASSWORD": Server.PASSWORD})  # for pg_dumpall's children


def load(tools, path, **arguments):
    return Sandbox(tools, tools.ok("clone_database", repoPath=str(path.parent),
                                   dumpPath=path.name, **arguments))


def refusal(tools, path, **arguments):
    """The error of a load, which must leave no sandbox."""
    owner = f"refused {path}"
    error = tools.error("clone_database", repoPath=str(path.parent), dumpPath=path.name,
                        owner=owner, **arguments)
    assert tools.ok("list_databases", owner=owner)["databases"] == []
    return error


def saved(folder, content, name="dump"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
