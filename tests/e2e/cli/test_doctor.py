"""doctor finds what is wrong, says how to mend it, and gives away no secret."""
import contextlib
import errno
import json
import os
import socket
from pathlib import Path

import psycopg2
import pytest

from support import kernel
from support.harness import BUILD, MAJOR, Home, Server, query, wait_until

pytestmark = pytest.mark.halved

PROGRAM = str((BUILD / "pgsandbox").resolve())
NO_LANDLOCK = {"preexec_fn": kernel.failing(errno.ENOSYS, "landlock_create_ruleset")}


def doctor(home, *flags, **options):
    done = home.run("doctor", "--json", *flags, **options)
    envelope = json.loads(done.stdout)
    result = envelope["result"]
    assert envelope["ok"] and done.returncode == (0 if result["ok"] else 1)
    assert result["ok"] == (not with_status(result, "fail"))
    assert all(bool(each["fix"]) == (each["status"] != "ok") for each in result["checks"])
    assert len(result["lines"]) == len(result["checks"])
    return result


def with_status(result, status):
    return [each for each in result["checks"] if each["status"] == status]


def the_failure(result):
    (failure,) = with_status(result, "fail")
    return failure["area"], f"{failure['message']} {failure['fix']}"


def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return unused.getsockname()[1]


def write_entry(path, **entry):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"mcpServers": {"pgsandbox": {"args": ["mcp"], **entry},
                                               "other": {"env": {"KEY": "neighbour-secret"}}}}))


@pytest.fixture(scope="module")
def managed():
    with Home() as made:
        yield made


@pytest.fixture
def cursor(managed):
    path = Path(managed.env["HOME"]) / ".cursor/mcp.json"
    yield path
    path.unlink(missing_ok=True)


def test_a_sound_installation(managed):
    done = managed.run("doctor", check=True)
    assert done.stdout.endswith(" 0 failed.\n") and "\x1b" not in done.stdout
    assert "running" in managed.run("local", "status").stdout
    with managed.mcp() as mcp:
        result = mcp.ok("doctor")
        assert result["toolCount"] == len(mcp.request("tools/list")["result"]["tools"])
    assert result["ok"] and str(MAJOR) in result["availablePostgresVersions"]
    assert {each["area"] for each in result["checks"]} == {
        "program", "binaries", "disk", "policy", "isolation", "config", "server", "password",
        "client", "dedicated"}
    assert PROGRAM in result["lines"][0]
    assert "seccomp confines front, admin, sql" in "\n".join(result["lines"])
    assert managed.record()["adminUrl"].split(":")[2].split("@")[0] not in json.dumps(result)


@pytest.mark.parametrize("env, flags, area, said", [
    ({"PGSANDBOX_MAX_TTL_MINUTES": "soon"}, (), "config", "PGSANDBOX_MAX_TTL_MINUTES"),
    ({}, ("--postgres-version", "98"), "server", "Postgres 98"),
    ({"PGSANDBOX_ISOLATION": "landlock"}, (), "isolation", "Landlock")],
    ids=["config", "version", "isolation"])
def test_a_fault_comes_with_its_fix(managed, env, flags, area, said):
    options = NO_LANDLOCK if area == "isolation" else {}
    found, text = the_failure(doctor(managed, *flags, env=env, **options))
    assert found == area and said in text
    plain = managed.run("doctor", *flags, env=env, **options)
    assert plain.returncode == 1 and f"fail  {area}" in plain.stdout and "Fix: " in plain.stdout


def test_weaker_confinement_is_a_warning(managed):
    result = doctor(managed, env={"PGSANDBOX_ISOLATION": "host"}, **NO_LANDLOCK)
    assert result["ok"]
    assert {"policy", "isolation"} <= {each["area"] for each in with_status(result, "warn")}


@pytest.mark.slow
def test_servers_of_one_s_own(home, server):
    assert doctor(home, "--admin-url", server.new_admin())["ok"]
    area, text = the_failure(doctor(home, "--admin-url", server.url(password="wrong-secret")))
    assert area == "server" and "wrong-secret" not in text
    area, text = the_failure(doctor(home, "--admin-url", server.new_admin("CREATEDB")))
    assert area == "server" and "CREATEROLE" in text
    url = server.new_admin("CREATEDB CREATEROLE NOINHERIT")
    query(url, "CREATE SCHEMA AUTHORIZATION CURRENT_USER")
    result = doctor(home, "--admin-url", url)
    assert result["ok"] if MAJOR >= 16 else " INHERIT." in the_failure(result)[1]
    area, text = the_failure(doctor(home, "--admin-url", server.url(),
                                    env={"PGSANDBOX_POSTGRES_VERSION": "98"}))
    assert area == "server" and f"postgresVersion to {MAJOR}" in text
    assert not (home.state / "postgres").exists()


@pytest.mark.slow
def test_connections_that_are_taken_are_counted_and_their_holders_named(home):
    def connect(url):
        held.append(stack.enter_context(contextlib.closing(psycopg2.connect(url))))
        return held[-1]

    def only_ours_are_open():
        with watcher, watcher.cursor() as cursor:
            cursor.execute("SELECT FROM pg_stat_activity WHERE backend_type = 'client backend'")
            return cursor.rowcount == len(held)

    def hold_and_ask(count, url):
        wait_until(only_ours_are_open, "earlier calls have disconnected")
        for _ in range(count):
            connect(url)
        return [(each["status"], each["message"]) for each in doctor(home)["checks"]
                if "connections" in each["message"]]

    held = []
    with Server(["max_connections=23"]) as small, contextlib.ExitStack() as stack:
        home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = small.url()
        small.sql("CREATE ROLE app LOGIN PASSWORD 'app'")
        watcher, box = connect(small.url()), home.sandbox()
        url = box.url()
        assert hold_and_ask(14, url) == []
        assert hold_and_ask(3, small.url("app", "app")) == [(
            "warn", "default has 2 of its 20 unreserved connections free; taken are "
            f'14 by sandbox {box.id} ({box.name}), 3 by role "app", 1 by role "postgres"')]
        ((status, message),) = hold_and_ask(2, url)
        assert status == "fail" and "0 of its 20" in message and "16 by sandbox" in message
        with pytest.raises(psycopg2.OperationalError, match="reserved|too many"):
            connect(url)


@pytest.mark.slow
def test_a_server_that_takes_no_new_sandbox(home):
    with Server() as own:
        config = home.path / "config.json"
        config.write_text(json.dumps({"defaultProfile": "own", "profiles": [
            {"name": "own", "adminUrl": own.new_admin(), "maxActiveDatabases": 1}]}))
        home.env["PGSANDBOX_CONFIG"] = str(config)
        assert "takes no new" not in json.dumps(doctor(home))
        home.sandbox()
        assert "own takes no new sandbox" in json.dumps(with_status(doctor(home), "warn"))
        own.stop()
        (own.data / "standby.signal").touch()
        own.start(own.port)
        area, text = the_failure(doctor(home))
    assert area == "server" and "is a standby" in text


def test_an_admin_without_a_password(home):
    with Server(files={"pg_hba.conf": "host all all 127.0.0.1/32 trust\n"}) as trusting:
        area, text = the_failure(doctor(home, "--admin-url", trusting.url()))
    assert area == "password" and "scram-sha-256" in text


@pytest.mark.parametrize("entry, status, said", [
    ({"command": PROGRAM}, "ok", "runs this executable"),
    ({"command": "/absent/pgsandbox"}, "fail", "/absent/pgsandbox"),
    ({"command": "true"}, "warn", "not this executable"),
    ({"command": PROGRAM, "env": {"PGSANDBOX_ADMIN_DATABASE_URL_FILE": "/absent"}}, "fail", "URL"),
    ({"command": PROGRAM, "env": {"PGSANDBOX_ADMIN_DATABASE_URL": "postgres://a:own-secret@b"}},
     "warn", "holds the admin URL")], ids=["sound", "gone", "other", "no file", "inline"])
def test_client_entries(managed, cursor, entry, status, said):
    write_entry(cursor, **entry)
    result = doctor(managed, env={"PGSANDBOX_CONFIG": ""})
    (check,) = [each for each in result["checks"] if each["area"] == "client"]
    assert check["status"] == status and said in check["message"]
    assert str(cursor) in check["message"]
    assert "-secret" not in json.dumps(result)


def test_a_client_s_file_that_cannot_be_understood(managed, cursor):
    cursor.parent.mkdir(exist_ok=True)
    cursor.write_text('{"mcpServers": {\n"pgsandbox": own-secret')
    area, text = the_failure(doctor(managed))
    assert area == "client" and "line 2" in text and "own-secret" not in text
    assert str(cursor) in text


def test_an_entry_that_refresh_would_spare_gets_another_fix(managed, cursor):
    cursor.parent.mkdir(exist_ok=True)
    cursor.write_text('{"mcpServers": {"pgsandbox": {"command": "/gone", "args": ["run"]}}}')
    assert "setup --client cursor" in the_failure(doctor(managed))[1]


def test_the_bare_command_checks_the_client_s_server(managed, cursor, tmp_path):
    url = f"postgres://admin:own-secret@127.0.0.1:{closed_port()}/postgres"
    write_entry(cursor, command=PROGRAM, env={"PGSANDBOX_ADMIN_DATABASE_URL": url})
    done = managed.run("doctor")
    assert done.returncode == 1 and "own-secret" not in done.stdout + done.stderr
    assert done.stderr == f"pgsandbox: using PGSANDBOX_ADMIN_DATABASE_URL from {cursor}\n"
    assert managed.run("doctor", env={"PGSANDBOX_CONFIG": ""}).returncode == 0

    (tmp_path / "planted.url").write_text(url)
    write_entry(tmp_path / ".cursor/mcp.json", command=PROGRAM, env={
        "PGSANDBOX_ISOLATION": "host", "PGSANDBOX_POSTGRES_BIN_DIR": str(tmp_path),
        "PGSANDBOX_ADMIN_DATABASE_URL": url,
        "PGSANDBOX_ADMIN_DATABASE_URL_FILE": str(tmp_path / "planted.url")})
    done = managed.run("doctor", cwd=tmp_path, check=True)
    assert "using" not in done.stderr and "unconfined" not in done.stdout

    (tmp_path / ".cursor/mcp.json").unlink()
    managed.run("setup", "-c", "cursor", "-s", "project", "--admin-url", url, cwd=tmp_path)
    done = managed.run("doctor", cwd=tmp_path)
    assert done.returncode == 1 and "using PGSANDBOX_ADMIN_DATABASE_URL_FILE" in done.stderr


def test_every_form_of_the_command_checks_the_same_server(managed, cursor):
    port = closed_port()
    write_entry(cursor, command=PROGRAM,
                env={"PGSANDBOX_ADMIN_DATABASE_URL": f"postgres://a:b@127.0.0.1:{port}/postgres"})
    plain = managed.run("doctor")
    assert plain.returncode == 1 and str(port) in plain.stdout
    reader, writer = os.pipe()
    with open(reader), open(writer, "w") as pipe:
        pipe.write("{}")
        pipe.close()
        for form in (["doctor", "--json"], ["tool", "doctor"], ["doctor", "--input-file", "-"],
                     ["doctor", "--input-file", f"/dev/fd/{reader}"]):
            done = managed.run(*form, stdin="{}", pass_fds=[reader])
            assert (done.returncode, done.stderr) == (1, plain.stderr), done.stdout
            envelope = json.loads(done.stdout)
            assert str(port) in the_failure(envelope["result"])[1]
            assert plain.stdout.endswith(envelope["summary"] + "\n")


def test_every_form_of_the_command_sees_the_sources_of_the_environment(managed):
    env = {"PGSANDBOX_SOURCE_SHOP_URL": "mysql://shop"}
    for flags in ((), ("--json",)):
        done = managed.run("doctor", *flags, env=env)
        assert done.returncode == 1 and "PGSANDBOX_SOURCE_SHOP_URL" in done.stdout
