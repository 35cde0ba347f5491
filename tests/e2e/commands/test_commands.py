"""run_repo_command and seed_database: the environment, the output and the ways of ending."""
import json
import re
import signal
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.harness import MAJOR, SANITIZED, descendants, is_alive, wait_until

RESULT_KEYS = ["databaseId", "databaseName", "command", "isolation", "elapsedMs", "exitCode",
               "signal", "timedOut", "stdout", "stdoutTruncated", "stderr", "stderrTruncated",
               "connected", "blockedConnections"]
TOOLS = [("run_repo_command", "migrationCommand", "repo-command-run", "repo_command_failed"),
         ("seed_database", "seedCommand", "seed-run", "seed_failed")]
PRELUDE = """import fcntl, json, os, signal, subprocess, sys, termios, time
def put(data):
    os.write(1, data.encode())
    while fcntl.ioctl(1, termios.FIONREAD, bytes(4)) != bytes(4):
        time.sleep(0.001)
"""
SAVE_ENVIRONMENT = "json.dump(dict(os.environ), open('env.json', 'w'))"


class Repo:
    """A repository whose commands run against one sandbox."""

    def __init__(self, path, database_id):
        self.path, self.target = path, {"repoPath": str(path), "databaseId": database_id}

    def store(self, **project):
        (self.path / ".pgsandbox").mkdir(exist_ok=True)
        (self.path / ".pgsandbox/project.json").write_text(json.dumps(project))

    def script(self, code, **arguments):
        """The arguments that run Python code. Its put() returns once the text has been read."""
        (self.path / "script.py").write_text(PRELUDE + code)
        return {**self.target, "command": ["python3", "-S", "script.py"], **arguments}

    def run(self, tools, code, **arguments):
        return tools.ok("run_repo_command", **self.script(code, **arguments))

    def environment(self, tools, **arguments):
        self.run(tools, SAVE_ENVIRONMENT, **arguments)
        return json.loads((self.path / "env.json").read_text())


@pytest.fixture(scope="module")
def sandbox(shared_home):
    with shared_home.sandbox() as made:
        yield made


@pytest.fixture
def repo(tmp_path, sandbox):
    return Repo(tmp_path, sandbox.id)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("tool, stored, handle, failure", TOOLS)
def test_stored_command_succeeds(client, repo, sandbox, tool, stored, handle, failure):
    command = ["psql", "-XAtc", "SELECT current_database()"]
    repo.store(**{"migrationCommand": ["false"], "seedCommand": ["false"], stored: command})
    envelope = client.call(tool, **repo.target)
    result = envelope["result"]
    assert envelope["ok"] and envelope["changedObjects"] is None
    assert envelope["detailHandles"] == [{"type": handle, "databaseId": sandbox.id}]
    assert ("changedObjectsUnsupportedReason" in envelope) == (tool == "run_repo_command")
    assert list(result) == RESULT_KEYS
    assert (result["command"], result["stdout"]) == (command, sandbox.name + "\n")
    assert (result["exitCode"], result["signal"], result["timedOut"]) == (0, None, False)


@pytest.mark.parametrize("tool, stored, handle, failure", TOOLS)
def test_failure_keeps_the_result(client, repo, tool, stored, handle, failure):
    repo.store(**{stored: ["true"]})
    envelope = client.call(tool, **repo.script("print('why', file=sys.stderr); sys.exit(3)"))
    assert [(e["code"], e["category"]) for e in envelope["errors"]] == [(failure, "command_failed")]
    assert (envelope["result"]["exitCode"], envelope["result"]["stderr"]) == (3, "why\n")
    assert envelope["detailHandles"] == []


def test_death_by_signal(mcp, repo):
    envelope = mcp.call("run_repo_command", **repo.script("os.kill(os.getpid(), 9)"))
    assert envelope["errors"][0]["code"] == "repo_command_failed"
    assert (envelope["result"]["exitCode"], envelope["result"]["signal"]) == (None, 9)


@pytest.mark.parametrize("code, arguments", [
    ("missing_sandbox", {"databaseId": None}),
    ("database_not_found", {"databaseId": "00000000-0000-4000-8000-000000000000"}),
    ("repo_not_found", {"repoPath": "/no/such/repository"}),
    ("unsafe_command", {"command": ["/bin/BASH", "-c", "true"]}),
    ("unsafe_command", {"command": ["env", "true"]}),
    ("unclear_command", {"command": []}),
    ("unclear_command", {"command": ["echo", ""]}),
    ("unclear_command", {"command": ["echo", "a\nb"]}),
    ("unclear_command", {"command": ["echo", "a\0b"]}),
    ("unclear_command", {"command": ["true"] * 257}),
    ("unclear_command", {"command": ["true", "x" * 65533]}),
    ("invalid_stdin", {"stdin": "a\0b"}),
    ("stdin_too_large", {"stdin": "é" * 32769}),
    ("too_many_env_aliases", {"databaseUrlEnvNames": [f"A{i}" for i in range(17)]}),
    ("invalid_env_alias", {"databaseUrlEnvNames": ["pgHost"]}),
    ("invalid_env_alias", {"databaseUrlEnvNames": ["1A"]}),
    ("invalid_output_limit", {"stdoutLimit": 8001}),
    ("invalid_output_limit", {"stderrLimit": 8001}),
    ("invalid_tail_lines", {"tailLines": 1001}),
    ("invalid_arguments", {"databaseUrlScheme": "postgres://"}),
])
def test_refusals(mcp, repo, code, arguments):
    envelope = mcp.call("run_repo_command", **{**repo.target, "command": ["true"], **arguments})
    assert [error["code"] for error in envelope["errors"]] == [code]
    assert "result" not in envelope


def test_missing_commands(client, repo):
    assert client.error("run_repo_command", **repo.target)["code"] == (
        "missing_schema_change_command")
    assert client.error("seed_database", **repo.target)["code"] == "missing_seed_command"
    error = client.error("run_repo_command", **repo.target, command=["no-such-program"])
    assert "cannot run no-such-program" in error["message"]


def test_stored_shell_is_refused(mcp, repo):
    repo.store(seedCommand=["sh", "-c", "true"])
    assert mcp.error("seed_database", **repo.target)["code"] == "unsafe_command"


@pytest.mark.parametrize("words", [["bash", " a ", "$HOME"], ["x"] * 255, ["x" * 65532]],
                         ids=["verbatim", "most parts", "most bytes"])
def test_arguments_reach_the_program(mcp, repo, words):
    result = mcp.ok("run_repo_command", **repo.target, command=["echo", *words])
    assert result["stdout"][:3000] == (" ".join(words) + "\n")[:3000]


def test_connection_variables(client, repo, sandbox):
    repo.store(databaseUrlEnv="APP_URL", databaseUrlScheme="postgis")
    url = sandbox.url()
    parts, rest = urlsplit(url), url[url.index(":"):]
    names = [f"A{i}" for i in range(16)]
    env = repo.environment(client, databaseUrlEnvNames=names)
    assert {env[name] for name in ["DATABASE_URL", "APP_URL", *names]} == {"postgis" + rest}
    assert env["PGSANDBOX_DATABASE_URL"] == url
    assert [env["PG" + name] for name in ("HOST", "PORT", "USER", "PASSWORD", "DATABASE")] == [
        parts.hostname, str(parts.port), sandbox.role, parts.password, sandbox.name]
    env = repo.environment(client, databaseUrlScheme="postgresql+psycopg2")
    assert env["APP_URL"] == "postgresql+psycopg2" + rest


def test_local_container_variables(mcp, repo):
    env = repo.environment(mcp, connectionMode="localContainer")
    assert env["PGHOST"] == urlsplit(env["DATABASE_URL"]).hostname == "host.docker.internal"


@pytest.mark.slow
def test_local_container_is_unavailable_with_a_host_address(home, server, tmp_path):
    home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.new_admin() + "?hostaddr=127.0.0.1"
    with home.mcp() as mcp, mcp.sandbox() as db:
        repo = Repo(tmp_path, db.id)
        assert repo.environment(mcp)["PGHOSTADDR"] == "127.0.0.1"
        error = mcp.error("run_repo_command", **repo.script("", connectionMode="localContainer"))
    assert error["code"] == "local_container_unavailable"


def test_passed_and_dropped_variables(shared_home, repo):
    passed = {"LANG": "C.UTF-8", "VIRTUAL_ENV": "/venv", "JAVA_HOME": "/java", "APP_MODE": "test"}
    dropped = {"UNLISTED": "1", "PGSERVICE": "shared", "MCP_AUTH_TOKEN": "token",
               "APP_URL": "postgres://u:p@db.invalid/d", "APP_JDBC": "jdbc:postgresql:d",
               "APP_DSN": "host=db.invalid dbname=d"}
    setting = {"PGSANDBOX_EXEC_PASS_ENV": "APP_*,PGSERVICE,MCP_AUTH_TOKEN"}
    with shared_home.mcp(env={**passed, **dropped, **setting}) as mcp:
        env = repo.environment(mcp)
    assert passed.items() <= env.items() and env["HOME"] == str(shared_home.path)
    assert not dropped.keys() & env.keys()


@pytest.mark.parametrize("text", [None, " a\n\n", "é" * 32768], ids=["none", "blanks", "most"])
def test_stdin(mcp, repo, text):
    repo.run(mcp, "open('got', 'wb').write(sys.stdin.buffer.read())", stdin=text)
    assert (repo.path / "got").read_bytes() == (text or "").encode()


def test_limits_keep_both_ends(mcp, repo):
    result = repo.run(mcp, "for f in sys.stdout, sys.stderr: f.write('<' + 'é' * 9000 + '>')",
                      stderrLimit=0)
    start, omitted, end = re.fullmatch(r"(<é+)\n\[\.\.\. (\d+) bytes omitted \.\.\.\]\n(é+>)",
                                       result["stdout"]).groups()
    assert len((start + end).encode()) + int(omitted) == 18002
    assert len(result["stdout"].encode()) <= 8000 and result["stdoutTruncated"]
    assert (result["stderr"], result["stderrTruncated"]) == ("", True)


def test_filters(mcp, repo):
    code = r"os.write(1, b'one\n\x1b[31mtwo\x1b[0m\n Container db Started\n\xff\n')"
    result = repo.run(mcp, code, stripAnsi=True, suppressDockerLifecycle=True, tailLines=2)
    assert (result["stdout"], result["stdoutTruncated"]) == ("two\n\ufffd\n", True)


def test_redaction_across_reads(mcp, repo):
    code = "for c in '{DATABASE_URL} {PGSANDBOX_DATABASE_URL} {PGPASSWORD}.'.format(**os.environ):"
    result = repo.run(mcp, code + " put(c)", databaseUrlScheme="postgis")
    assert result["stdout"] == "[REDACTED] [REDACTED] [REDACTED]."


@pytest.mark.parametrize("arguments", [{"stdoutLimit": 15}, {"stdoutLimit": 101},
                                       {"stdoutLimit": 25, "tailLines": 1}])
def test_redaction_across_cuts(mcp, repo, arguments):
    result = repo.run(mcp, "put(os.environ['PGPASSWORD'] * 500)", **arguments)
    kept = re.sub(r"\n.* omitted .*\n", "", result["stdout"])
    assert result["stdoutTruncated"] and kept and set(kept) <= set("[REDACTED]")


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory would be what is measured")
def test_a_gigabyte_costs_no_memory(mcp, repo):
    call = mcp.begin("run_repo_command", **repo.script(
        "subprocess.run(['head', '-c', '1G', '/dev/zero']); open('written', 'w')\n"
        "while not os.path.exists('measured'): time.sleep(0.01)\nput('end')"))
    wait_until((repo.path / "written").exists, "all is written")
    peaks = [int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
             for pid, name in descendants(mcp.process.pid).items() if name.startswith("pgs")]
    (repo.path / "measured").touch()
    assert mcp.finish(call)["result"]["stdout"].endswith("\0end")
    assert max(peaks) < 64 * 1024


@pytest.mark.slow
def test_timeout_sends_term_then_kill(mcp, repo):
    envelope = mcp.call("run_repo_command", **repo.script(
        "signal.signal(signal.SIGTERM, lambda *_: put('TERM')); time.sleep(600)", timeoutSeconds=2))
    result = envelope["result"]
    assert envelope["errors"][0]["code"] == "command_timeout" and "timed out" in result["stderr"]
    assert [result[key] for key in ("stdout", "timedOut", "exitCode", "signal")] == [
        "TERM", True, None, signal.SIGKILL]


def test_background_child_ends_with_the_command(mcp, repo):
    call = mcp.begin("run_repo_command", **repo.script(
        "subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
        "while not os.path.exists('seen'): time.sleep(0.01)"))
    (child,) = wait_until(lambda: mcp.workers("sleep"), "the child runs")
    (repo.path / "seen").touch()
    assert mcp.finish(call)["ok"] and not is_alive(child)


def test_cancellation_ends_the_command(mcp, repo):
    call = mcp.begin("run_repo_command", **repo.target, command=["sleep", "600"])
    (child,) = wait_until(lambda: mcp.workers("sleep"), "the command runs")
    mcp.cancel(call)
    wait_until(lambda: not is_alive(child), "the command has ended")
    assert repo.run(mcp, "put('next')")["stdout"] == "next"


@pytest.mark.parametrize("tool", ["run_repo_command", "seed_database"])
def test_database_id_wins_over_the_repository(mcp, repo, tool):
    (repo.path / "compose.yaml").write_text(f"services: {{db: {{image: 'postgres:{MAJOR - 1}'}}}}")
    envelope = mcp.call(tool, **repo.target, command=["true"])
    assert envelope["ok"] and f"asks for {MAJOR - 1}" in " ".join(envelope["warnings"])
