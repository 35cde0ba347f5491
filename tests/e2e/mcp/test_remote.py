"""With PGSANDBOX_URL, commands and `pgsandbox mcp` go to a server, and behave as they do here."""
import contextlib
import json
import os
import re
import signal
import socket
import threading
from pathlib import Path

import pytest

from support import kernel
from support.harness import PROGRAM, TIMEOUT, Home, on_terminal, wait_until
from support.tokens import holder
from support.web import modern, rpc, sleepers

TOKEN = "a-token-that-must-not-show"
ROWS = """SELECT '{"a": 1, "a": "\\u00e9", "n": 1.10}'::json AS j, E'é\\x1b[0m' AS t"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("root")


@pytest.fixture(scope="module")
def web(shared_home, root):
    with shared_home.serve("--repo-root", root, PGSANDBOX_AUTH_TOKEN=TOKEN) as made:
        yield made


@pytest.fixture
def far(web):
    """A home without usable settings of its own, in which nothing may be written."""
    with Home(PGSANDBOX_URL=web.url, PGSANDBOX_TOKEN=TOKEN, PGSANDBOX_CONFIG="/absent.json",
              PGSANDBOX_ADMIN_DATABASE_URL_FILE="/absent") as made:
        yield made
        assert not list(made.path.iterdir())


@pytest.fixture(scope="module")
def box(web):
    with web.sandbox() as made:
        made.sql("CREATE TABLE item (id int PRIMARY KEY, note text);"
                 "INSERT INTO item VALUES (1, 'a')")
        yield made


class Canned:
    """A server that gives each request the next answer, or hangs up if that is None."""

    def __init__(self, *answers):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.answers, self.requests = list(answers), []
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                with self.listener.accept()[0] as client, client.makefile("rb") as stream:
                    while self.answer(client, stream):
                        pass

    def answer(self, client, stream):
        head = b"".join(iter(lambda: stream.readline().strip(b"\r\n"), b"")).decode()
        length = re.search(r"Content-Length: (\d+)", head)
        if head:
            self.requests.append(head + stream.read(int(length[1]) if length else 0).decode())
        answer = head and self.answers and self.answers.pop(0)
        if answer:
            status, body = answer
            client.sendall(
                f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        return answer

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


def steady(text):
    return re.sub(r'(Ms": ?)[\d.]+', r"\1", text)


def test_commands_print_and_exit_as_they_do_here(shared_home, far, box):
    sandbox = ("--database-id", box.id)
    for args in (("run-sql", *sandbox, "--sql", ROWS), ("run-sql", *sandbox, "--sql", "SELECT\n x"),
                 ("list-tables", "--database-id", box.id[:8]), ("run-sql", "--sq", "1"),
                 ("url", box.id[:8], "--json"), ("version",)):
        here, there = shared_home.run(*args), far.run(*args)
        assert (there.returncode, steady(there.stdout), there.stderr) == \
            (here.returncode, steady(here.stdout), here.stderr)
        here, there = on_terminal(shared_home, *args), on_terminal(far, *args)
        assert (there[0], steady(there[1])) == (here[0], steady(here[1]))


@pytest.mark.slow
def test_a_finding_names_the_file_that_the_shell_read(shared_home, far, box, tmp_path):
    (tmp_path / "up.sql").write_text("SELECT 1;\nALTER TABLE item DROP note;\n")
    args = ("check-migration", "--database-id", box.id, "--sql-file", "up.sql",
            "--format", "github")
    here, there = (home.run(*args, cwd=tmp_path) for home in (shared_home, far))
    assert "file=up.sql,line=2" in there.stdout
    assert (there.returncode, there.stdout, there.stderr) == (1, here.stdout, here.stderr)


@pytest.mark.slow
def test_commands_that_only_call_tools_work(shared_home, web, far, root):
    done = far.run("smoke-test", env={"PGSANDBOX_TOKEN": holder(shared_home, web).token})
    assert "Smoke test: PASS" in done.stdout and (done.returncode, done.stderr) == (0, "")
    assert "Checks: " in far.run("doctor", check=True).stdout
    (root / "new/migrations").mkdir(parents=True)
    (root / "new/migrations/1_a.sql").write_text("CREATE TABLE a ()")
    assert "Found " in far.run("init", cwd=root / "new", check=True).stdout
    assert (root / "new/.pgsandbox/project.json").exists()


def test_a_relative_repo_path_starts_at_the_caller(far, root, box):
    (root / "deep/app").mkdir(parents=True)
    (root / "app").mkdir()
    script = "import os; print(os.getcwd(), os.environ)"
    with far.mcp(cwd=root / "deep") as mcp:
        shown = mcp.ok("run_repo_command", databaseId=box.id, repoPath="app",
                       command=["python3", "-c", script])["stdout"]
    assert shown.startswith(f"{root}/deep/app ")
    assert far.error("run_repo_command", databaseId=box.id, repoPath=".",
                     command=["true"])["code"] == "repo_outside_root"


def test_nothing_falls_back_on_this_machine(far, box):
    for args in (("local", "start"), ("approve", box.id), ("with-database", "--", "true"),
                 ("psql", box.id), ("setup", "--client", "codex"), ("uninstall", "--yes"),
                 ("list-databases", "--admin-url", "postgres://a@127.0.0.1:1/a"),
                 ("clone-database", "--dump-file", "/dev/null"), ("ensure-postgres",)):
        done = far.run(*args)
        assert done.returncode == 1 and "PGSANDBOX_URL" in done.stdout + done.stderr, args


def test_both_eras_get_what_the_server_gives(shared_home, far, web, box):
    asks = [("tools/list", {}), ("prompts/list", {}), ("resources/read", {"uri": "é x"}),
            ("tools/call", {"name": "absent"}), ("absent", {}),
            ("tools/call", {"name": "list_tables", "arguments": {"databaseId": box.id}})]
    with far.mcp(version=None) as mcp:
        for method, params in [("initialize", {"protocolVersion": "2025-06-18"}), *asks]:
            mcp.send(rpc(method, params))
            assert mcp.next_message() == web.request(method, params)
        for method, params in ("server/discover", {}), asks[0], *asks[3:]:
            message, headers = modern(rpc(method, params))
            mcp.send(message)
            assert mcp.next_message() == web.post(message, headers).json()
    with far.mcp(args=("mcp", "--brief")) as there, \
            shared_home.mcp(args=("mcp", "--brief")) as here:
        assert there.request(*asks[-1])["result"] == here.request(*asks[-1])["result"] != \
            web.request(*asks[-1])["result"]
    with far.mcp(env={"PGSANDBOX_TOOLS": "run_sql"}) as mcp:
        listed = mcp.request("tools/list")["result"]["tools"]
        assert [tool["name"] for tool in listed] == ["run_sql"]
        assert "not offered" in mcp.request("tools/call", asks[-1][1])["error"]["message"]


def test_calls_overlap_and_are_cancelled(shared_home, far, box):
    sleep = "SELECT pg_sleep(600)"
    with far.mcp() as mcp, far.start("run-sql", "--database-id", box.id, "--sql", sleep) as cli:
        call = mcp.begin("run_sql", databaseId=box.id, sql=sleep)
        wait_until(lambda: len(sleepers(shared_home, box)) == 2, "both queries run")
        large = "x" * 900_000
        assert mcp.ok("run_sql", databaseId=box.id,
                      sql=f"SELECT length('{large}') AS n")["rows"] == [{"n": len(large)}]
        for pid in [cli.pid, *mcp.workers("pgsb-front"), *mcp.workers("pgsb-net")]:
            with contextlib.suppress(PermissionError):  # only root may look into our processes
                assert TOKEN.encode() not in Path(f"/proc/{pid}/environ").read_bytes()
        mcp.cancel(call)
        os.killpg(cli.pid, signal.SIGINT)
        assert json.loads(cli.communicate(timeout=TIMEOUT)[0])["errors"][0]["code"] == "cancelled"
        wait_until(lambda: not sleepers(shared_home, box), "both queries have ended")
        assert mcp.request("ping") and not mcp.unclaimed


def test_bad_settings_are_refused_before_anything_is_sent(far):
    with Canned() as server:
        port = server.url.rpartition(":")[2]
        for env in ({"PGSANDBOX_URL": f"http://localhost.invalid:{port}"},
                    {"PGSANDBOX_URL": f"http://localhost:{TOKEN}@127.0.0.1:{port}"},
                    {"PGSANDBOX_URL": f"127.0.0.1:{port}"}, {"PGSANDBOX_TOKEN": None},
                    {"PGSANDBOX_TOKEN": f"{TOKEN}\r\nX: y"}):
            done = far.run("list-profiles", env={"PGSANDBOX_URL": server.url, **env,
                                                 "http_proxy": server.url, "ALL_PROXY": server.url})
            assert "invalid_config" in done.stdout and TOKEN not in done.stdout + done.stderr
        assert not server.requests


def test_the_token_goes_only_to_the_server(far):
    with Canned() as other, Canned((f"307 Moved\r\nLocation: {other.url}/mcp", "")) as moved:
        proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy", "ALL_PROXY"), other.url)
        assert far.envelope("list-profiles", env=proxies)["ok"]
        for env, said in (({"PGSANDBOX_URL": moved.url}, "redirect"),
                          ({"PGSANDBOX_TOKEN": TOKEN + "2"}, "token_refused")):
            done = far.run("list-profiles", env={**env, "PGSANDBOX_LOG": "debug"})
            assert said in done.stdout and TOKEN not in done.stdout + done.stderr
        assert not other.requests
        far.run("list-profiles", env={**proxies, "PGSANDBOX_URL": "https://server.invalid"})
        (tunnel,) = other.requests
        assert tunnel.startswith("CONNECT server.invalid:443 ") and TOKEN not in tunnel


def test_a_call_whose_answer_is_lost_is_not_repeated(far):
    envelope = json.dumps({"ok": True, "summary": "", "result": {}, "errors": []})
    reply = json.dumps({"id": 1, "result": {"content": [{"text": envelope}], "isError": False}})
    progress = json.dumps({"method": "notifications/progress", "params": {"message": "half"}})
    events = ("200 OK", f": hello\r\n\r\ndata: {progress}\r\n\r\ndata: {reply}\n\n")
    with Canned(events, None, ("502 Bad Gateway", "<html>"), events) as server, \
            far.mcp(version=None, env={"PGSANDBOX_URL": server.url}) as mcp:
        assert mcp.call("create_database")["ok"]
        assert "may have run" in mcp.error("create_database")["hint"]
        assert len(server.requests) == 2
        assert "status 502" in mcp.request("tools/list")["error"]["message"]
        mcp.begin_request("tools/call", {"name": "doctor", "_meta": {"progressToken": "mine"}})
        assert mcp.next_message()["params"] == {"progressToken": "mine", "progress": 1,
                                                "message": "half"}
        assert "result" in mcp.next_message()
    with Canned(events) as server:
        status, shown = on_terminal(far, "create-database", env={"PGSANDBOX_URL": server.url})
    assert status == 0 and shown.startswith("half\r    \r{")


@pytest.mark.parametrize("tier", ["namespaces", "landlock"])
@pytest.mark.sampled(1)
def test_it_works_inside_a_confined_command(shared_home, web, box, tmp_path, tier):
    if not (kernel.has_mount_namespaces() if tier == "namespaces" else kernel.landlock_abi() >= 2):
        pytest.skip(f"this kernel cannot build the {tier} tier")
    (tmp_path / "token").write_text(TOKEN)
    (tmp_path / "run").write_text(f"""test -z "$PGSANDBOX_TOKEN" || exit 9
        PGSANDBOX_URL={web.url} PGSANDBOX_TOKEN=$(cat token) {PROGRAM} run-sql \\
            --database-id {box.id} --sql "SELECT note FROM item" """)
    done = shared_home.run("with-database", "--allow-network", "%s:%d" % web.address,
                           "--allow-read", PROGRAM, "--", "sh", "run", cwd=tmp_path,
                           env={"PGSANDBOX_TOKEN": TOKEN, "PGSANDBOX_ISOLATION": tier})
    assert '"rows":[{"note":"a"}]' in done.stdout, done.stderr
