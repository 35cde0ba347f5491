"""`pgsandbox agent run`, with plain programs in the agent's place."""
import contextlib
import fcntl
import json
import os
import pty
import select
import socket
import struct
import subprocess
import termios
from urllib.parse import urlparse

import pytest

from support.confinement import (ADMIN_CONFIG, MARKER, PYTHON, checkout, git, listen, plant,
                                 program)
from support.harness import PROGRAM, TIMEOUT, check_stderr, descendants, is_alive, wait_until

IDENTITY = """
[user]
    name = The \\"Home\\" Name
    email = home@example.invalid
[includeIf "gitdir:~/repo/"]
    path = work.inc
[core]
    excludesFile = ~/ignored
[http]
    extraHeader = marker-secret
"""

# Asks for raw input, as a full-screen program does, and suspends itself as one does.
FULL_SCREEN = r'''
import os, signal, tty
tty.setraw(0)
def show(*_):
    os.write(1, b"<%d columns>" % os.get_terminal_size().columns)
signal.signal(signal.SIGWINCH, show)
show()
while (key := os.read(0, 1)) != b"q":
    os.write(1, b"<key %d>" % key[0])
    if key == b"\x1a":
        os.kill(0, signal.SIGTSTP)
        os.write(1, b"<back>")
os.write(1, b"<bye>\x1b[21t")
raise SystemExit(7)
'''


def run(bench, script, *flags, **options):
    return bench.home.run("agent", "run", *bench.flags, *flags, "--", "sh", "-c", script,
                          env=bench.env, **{"cwd": bench.repo, **options})


def output(bench, script, *flags, **options):
    done = run(bench, f"set -e\n{script}", *flags, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def running(bench, *args, **options):
    with bench.home.start("agent", "run", *args, env=bench.env, text=True,
                          **{"cwd": bench.repo, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    out, err = process.communicate("\n", timeout=TIMEOUT)
    check_stderr(err)
    return out, err


def is_listening(url):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", urlparse(url).port)) == 0


@pytest.mark.sampled(1)
def test_it_gets_its_sandbox_and_a_lasting_home_and_no_secret(bench, confined, stack):
    other = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    hidden = [plant(bench.user / ".ssh/id"), plant(bench.spare / "file"),
              bench.home.state / "local-postgres.json"]
    checks = [*(f"read {path}" for path in hidden), f"write {bench.user}/.bashrc",
              f"connect {listen(stack, bench.spare / 'socket')}"]
    bench.env |= {"CLOUD_KEY": MARKER, "TERM": "vt100"}
    done = run(bench, f"""
        psql "$DATABASE_URL" -qc 'CREATE TABLE kept AS SELECT 42 AS n'
        mkdir ~/.sessions && echo first >~/.sessions/1 && touch ~/.cache/entry
        env; {subprocess.list2cmdline(bench.probing(checks))}
        psql -h 127.0.0.1 -p {other.getsockname()[1]} -c '' 2>/dev/null
        exit 3""")
    assert done.returncode == 3 and f"kept as agent (isolation {confined})" in done.stderr
    assert "TERM=vt100" in done.stdout and MARKER not in done.stdout
    assert not set(checks) & set(done.stdout.split("\n"))
    assert f"not allowed to connect to 127.0.0.1:{other.getsockname()[1]}" in done.stderr
    assert sorted(os.listdir(bench.user)) == [".ssh", "repo", "spare"]
    assert output(bench, """psql "$DATABASE_URL" -Atc 'TABLE kept'; cat ~/.sessions/1
                            ls ~/.cache; sh -lc 'command -v pgsandbox' | wc -l""") == \
        "42\nfirst\nentry\n1\n"


@pytest.mark.sampled(1)
@pytest.mark.parametrize("linked", [False, True])
def test_it_commits_as_the_user_and_plants_no_hook(bench, confined, linked):
    top = checkout(bench.repo)
    plant(bench.user / ".gitconfig", IDENTITY)
    plant(bench.user / "work.inc", "[user]\nemail = work@example.invalid\n")
    plant(bench.user / "ignored", "*.private\n")
    git(top, "worktree", "add", bench.user / "other")
    if linked:
        git(top, "worktree", "add", top := bench.user / "linked")
    config = (bench.repo / ".git/config").read_text()
    assert MARKER not in output(bench, """
        echo two >tracked; touch my.private; git add -A; git commit -qm second
        git switch -qc topic; git gc -q; git worktree prune; git config --list""", cwd=top)
    assert git(top, "show", "--format=%an <%ae> %s", "--name-only", "topic").split("\n") == \
        ['The "Home" Name <work@example.invalid> second', "", "tracked", ""]
    assert git(bench.user / "other", "branch", "--show-current") == "other\n"
    done = run(bench, """
        dir=$(git rev-parse --git-common-dir)
        echo planted >"$dir/hooks/pre-commit"; git config core.fsmonitor planted
        echo /planted >"$dir/worktrees/other/commondir"; echo planted >.envrc
        git worktree add -q new && echo /planted >"$dir/worktrees/new/commondir" """, cwd=top)
    assert done.returncode == 1 and "that was undone" in done.stderr
    assert (bench.repo / ".git/config").read_text() == config
    assert not (bench.repo / ".git/hooks/pre-commit").exists() and not (top / ".envrc").exists()
    for name in ("other", "new"):
        assert (bench.repo / f".git/worktrees/{name}/commondir").read_text() == "../..\n"


@pytest.mark.sampled(1)
def test_a_change_is_undone_while_it_runs_and_its_endpoint_ends_with_a_kill(bench, confined):
    config = checkout(bench.repo) / ".git/config"
    settings = plant(bench.repo / ".vscode/settings.json", "{}")
    original = config.read_text()
    with running(bench, "--", "sh", "-c", """echo "$PGSANDBOX_URL"; read line
            git config core.fsmonitor planted; echo $?; read line""") as process:
        url = process.stdout.readline()
        assert is_listening(url)
        # Replacing a file takes away the mount that protected it.
        plant(bench.repo / "draft", original).rename(config)
        settings.write_text("the user's edit")
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "0\n"
        wait_until(lambda: config.with_suffix(".undone").exists() and config.exists() and
                   config.read_text() == original, "the change is undone")
        if confined == "namespaces":
            assert settings.read_text() == "the user's edit"
        started = descendants(process.pid)
        process.kill()
        wait_until(lambda: not any(map(is_alive, started)), "every process has ended")
    assert "sh" in started.values() and not is_listening(url)


@pytest.mark.sampled(1)
def test_its_login_is_kept_in_step_and_its_settings_stay_the_users(bench, confined):
    folder = bench.user / "moved"
    login = plant(folder / "auth.json", "first\n")
    settings = plant(folder / "config.toml", "mine\n")
    skill = plant(folder / "skills/one", "skill\n")
    plant(folder / "sessions/other-project")
    program(bench.tools / "codex", """
        cd ~/.codex; ls; cat auth.json config.toml skills/one; echo "$OPENAI_API_KEY$CODEX_HOME"
        echo planted | tee config.toml hooks.json skills/one skills/two 2>/dev/null >&2
        echo refreshed >draft; mv draft auth.json
        until grep -q outside auth.json; do sleep 0.05; done
        for last; do ln -sf "$last" auth.json; done
        mkdir "$OLDPWD/.opencode"; echo planted >"$OLDPWD/.opencode/x.js"
        """)
    bench.env |= {"CODEX_HOME": folder, "OPENAI_API_KEY": "key"}
    with running(bench, "codex", "--", plant(bench.user / "secret")) as process:
        wait_until(lambda: login.read_text() == "refreshed\n", "the login is saved")
        login.write_text("outside\n")
        out, err = finish(process)
    assert out.split() == ["auth.json", "config.toml", "skills", "first", "mine", "skill", "key"]
    assert [path.read_text() for path in (login, settings, skill)] == \
        ["outside\n", "mine\n", "skill\n"]
    assert len(list(folder.rglob("*"))) == 6
    assert "undone" in err and not (bench.repo / ".opencode/x.js").exists()

    program(bench.tools / "codex", "cat ~/.codex/auth.json ~/.codex/config.toml")
    with running(bench, "codex") as process:
        assert finish(process)[0] == "outside\nmine\n"
    settings.write_text(ADMIN_CONFIG)
    with running(bench, "codex") as process:
        out, err = finish(process)
    assert out == "" and "holds an admin's" in err and MARKER not in err


@pytest.mark.sampled(1)
def test_inside_pgsandbox_serves_only_this_run(bench, confined, stack):
    other = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    checkout(bench.repo)
    assert json.loads(output(bench, """
        psql "$DATABASE_URL" -qc 'CREATE TABLE kept AS SELECT 42 AS n'; mkdir sub; cd sub
        pgsandbox run-sql --name dev --sql 'TABLE kept'""", "--name", "dev")
                      )["result"]["rows"] == [{"n": 42}]
    # As a client starts the entry that setup wrote: by path, with few variables but the entry's.
    entry = f"""exec env -i "PATH=$PATH" "HOME=$HOME" PGSANDBOX_SECCOMP=kill \\
        'PGSANDBOX_HOME={bench.home.state}' PGSANDBOX_ADMIN_DATABASE_URL_FILE=/absent \\
        PGSANDBOX_EXEC_NETWORK=any '{PROGRAM}' mcp"""
    with bench.home.mcp(args=("agent", "run", "--name", "dev", "--", "sh", "-c", entry),
                        env=bench.env, cwd=bench.repo) as mcp, mcp.sandbox() as made:
        listed = mcp.ok("list_databases")["databases"]
        assert {row.get("name") or row["databaseId"] for row in listed} == {"dev", made.id}
        assert mcp.error("run_sql", databaseId=bench.db.id, sql="SELECT 1")["code"] == \
            "database_not_found"
        assert made.error("run_repo_command", repoPath=str(checkout(bench.spare)),
                          command=["true"])["code"] == "repo_outside_root"
        mcp.ok("prepare_for_repo", repoPath=str(bench.repo), migrationCommand=["true"])
        port = other.getsockname()[1]
        result = made.ok("run_repo_command", repoPath=str(bench.repo), command=bench.script(
            f"psql -Atc 'SELECT current_database()'; psql -p {port} -c ''; true"))
        assert result["stdout"] == f"{made.name}\n"
        assert result["blockedConnections"] == [{"address": f"127.0.0.1:{port}", "count": 1}]
    assert (bench.repo / ".pgsandbox/project.json").exists()


def test_it_has_only_the_named_sources_and_approves_no_write(bench):
    plant(config := bench.base / "config.json", json.dumps({"sources": {
        name: {"url": bench.db.url(), "allowWrites": True} for name in ("given", "other")}}))
    bench.db.sql("CREATE TABLE agent_writes (n int)")
    bench.env["PGSANDBOX_CONFIG"] = config
    bench.flags = ["--allow-source", "given"]
    with bench.home.mcp(args=("agent", "run", *bench.flags, "--", "pgsandbox", "mcp"),
                        version=None, env=bench.env, cwd=bench.repo) as mcp:
        mcp.request("initialize", {"protocolVersion": "2025-11-25",
                                   "capabilities": {"elicitation": {}},
                                   "clientInfo": {"name": "tests", "version": "0"}})
        assert mcp.error("list_tables", source="other")["code"] == "unknown_source"
        pending = mcp.ok("execute_write", source="given",
                         sql="INSERT INTO agent_writes VALUES (1)")["pendingId"]
        # It is not even asked.
        request = mcp.begin("confirm_write", pendingId=pending)
        answer = mcp.next_message()
        assert answer["id"] == request and "approval_required" in json.dumps(answer["result"])
    done = run(bench, f"""{PYTHON} -c 'import pty; pty.spawn(["pgsandbox", "approve", "{pending}"])'
                          unset PGSANDBOX_URL PGSANDBOX_TOKEN; PATH=/usr/bin:/bin
                          echo yes | PGSANDBOX_HOME='{bench.home.state}' {PYTHON} -c \\
                          'import pty; pty.spawn(["{PROGRAM}", "approve", "{pending}"])'""")
    assert done.stdout.count("Error") == 2, done.stdout
    record = json.loads((bench.home.state / f"pending-writes/{pending}.json").read_text())
    assert not record.get("approved") and bench.db.sql("TABLE agent_writes")["rows"] == []


class Shell:
    """An interactive shell on a terminal, which answers a question as a real one does."""

    def __init__(self, bench):
        self.terminal, slave = pty.openpty()
        self.resize(80)
        self.unread = b""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "sh", "-i"], stdin=slave, stdout=slave, stderr=slave,
            cwd=bench.repo,
            env=bench.home.environment({**bench.env, "PS1": "<prompt>", "TERM": "vt100"}))
        os.close(slave)

    def close(self):
        os.close(self.terminal)
        self.process.wait(TIMEOUT)

    def resize(self, columns):
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def expect(self, typed, shown):
        """Types, and returns what comes before `shown`."""
        os.write(self.terminal, typed.encode())
        while shown.encode() not in self.unread:
            assert select.select([self.terminal], [], [], TIMEOUT)[0], self.unread
            self.unread += (chunk := os.read(self.terminal, 4096))
            for question, answer in ((b"\x1b[21t", b"echo injected\n"), (b"\x1b[5n", b"\x1b[0n")):
                os.write(self.terminal, answer * chunk.count(question))
        before, _, self.unread = self.unread.partition(shown.encode())
        return before.decode()

    def is_raw(self):
        return not termios.tcgetattr(self.terminal)[3] & termios.ICANON


@pytest.mark.sampled(1)
def test_a_full_screen_program_has_its_terminal(bench, confined):
    plant(bench.repo / "screen.py", FULL_SCREEN)
    with contextlib.closing(Shell(bench)) as shell:
        shell.expect(f"'{PROGRAM}' agent run -- {PYTHON} -IS screen.py\n", "<80 columns>")
        shell.resize(100)
        shell.expect("", "<100 columns>")
        shell.expect("\x03", "<key 3>")
        assert "<key 26>" in shell.expect("\x1a", "<prompt>") and not shell.is_raw()
        shell.resize(120)
        assert "<back>" not in shell.expect("bg; wait; echo $((6 * 7))\n", "42")
        shown = shell.expect("fg\n", "<back>")
        assert shell.is_raw() and "<120 columns>" in shown + shell.expect("x", "<key 120>")
        shell.expect("q", "<prompt>")
        assert "injected" not in shell.expect("echo status $?\n", "status 7")
        assert not shell.is_raw()

        shell.expect(f"'{PROGRAM}' agent run -- sh -c 'echo $((6 * 7)); exec cat'\n", "42")
        shell.expect("\x1a", "Stopped")
        shell.expect("fg\n", "<prompt>")
        wait_until(shell.is_raw, "the agent has the keyboard again")
        shell.expect("\x03", "kept as agent")
        shell.expect("echo status $?\n", "status 130")


@pytest.mark.sampled(2)
@pytest.mark.parametrize("args, env, message", [
    (["run", "--", "touch", "ran"], {"PGSANDBOX_ISOLATION": "host"}, "not run in the host tier"),
    (["run", "--repo-path", "..", "--", "touch", "ran"], {}, "an agent cannot be given"),
    (["run", "--allow-source", "absent", "--", "touch", "ran"], {}, "no configured source"),
    (["run", "unknown"], {}, "no agent named unknown"),
    (["run"], {}, "no agent is named")])
def test_it_refuses(bench, args, env, message):
    done = bench.home.run("agent", *args, env=bench.env | env, cwd=bench.repo)
    assert done.returncode == 1 and message in done.stderr, done.stderr
    assert not (bench.repo / "ran").exists()
