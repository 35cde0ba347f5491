"""Allowing a destination, and what a result says of the command's connections."""
import json
import socket
from urllib.parse import quote

import pytest

from support import kernel
from support.harness import BIN_DIR, Server
from support.network import (CONFINED, CONTROLS, DOCKER, HOST, NAMESPACES, PROBE, USUAL, Way,
                             advice, blocked, ways)

PSQL = [str(BIN_DIR / "psql"), "-XAtq"]


@pytest.fixture(scope="module")
def shared_database():
    """The team's Postgres, which lets anyone in as its superuser."""
    with Server(files={"pg_hba.conf": "local all all trust\nhost all all all trust\n"}) as made:
        made.path.chmod(0o755)
        yield made


def migrate(server, host):
    return [*PSQL, f"host={host} port={server.port} user=postgres dbname=postgres",
            "-c", "CREATE TABLE migrated ()"]


def was_migrated(server):
    found = server.sql("SELECT to_regclass('migrated')") != [(None,)]
    server.sql("DROP TABLE IF EXISTS migrated")
    return found


@pytest.mark.sampled(1)
@pytest.mark.parametrize("route", ["tcp", "unix"])
@ways(NAMESPACES, also=USUAL)
def test_another_postgres_is_not_migrated(net, shared_database, route):
    server = shared_database
    command = migrate(server, "127.0.0.1" if route == "tcp" else server.path)
    address = f"127.0.0.1:{server.port}" if route == "tcp" else \
        f"{server.path}/.s.PGSQL.{server.port}"
    remedy = f"--allow-network {address}" if route == "tcp" else \
        f"{address} in PGSANDBOX_EXEC_SOCKETS"
    done, ran = net.with_database(command), net.call(command)
    checked = net.call(command, tool="check_migration")
    assert done.returncode == 2 and not ran["ok"] and not checked["ok"]
    assert blocked(ran) == {address: 1} and ran["result"]["connected"] is False
    for text in (done.stderr.splitlines()[-1], ran["errors"][0]["hint"], advice(checked)):
        assert text.index(address) < text.index("read DATABASE_URL") < text.index(remedy)
    assert not was_migrated(server)


@ways(HOST, also=CONTROLS)
def test_the_controls_do_migrate_it(net, way, shared_database):
    for host in ["127.0.0.1"] + [shared_database.path] * (way.tier == "host"):
        assert net.call(migrate(shared_database, host))["result"]["connected"] is False
        assert was_migrated(shared_database)


def test_the_flag_and_the_variable_add_up(net, mock):
    ports = [mock().port for _ in range(6)]
    places = [f"127.0.0.1:{port}" for port in ports]
    net.env["PGSANDBOX_EXEC_NETWORK"] = f"{places[0]}, LocalHost:{ports[1]}"
    checks = {f"tcp 127.0.0.1 {port}": "ok" if port != ports[5] else "EACCES" for port in ports}
    checks[f"tcp 127.0.0.2 {mock(('127.0.0.2', ports[0])).port}"] = "EACCES"
    done = net.home.run("--allow-network", places[2], "with-database", "--allow-network",
                        places[3], f"--allow-network={places[4]}", "--", *PROBE, *checks,
                        **net.options())
    assert json.loads(done.stdout) == checks
    assert done.stderr.splitlines()[-1].endswith(
        f"with --allow-network {places[5]} --allow-network 127.0.0.2:{ports[0]}")


def test_only_whoever_starts_the_server_can_allow(net, mock):
    allowed, other = mock(), mock()
    place = f"127.0.0.1:{other.port}"
    inputs = {"databaseId": net.site.database_id, "repoPath": str(net.repo),
              "command": [*PROBE, *(f"tcp 127.0.0.1 {each.port}" for each in (allowed, other))]}
    with net.home.mcp(args=["mcp", "--allow-network", f"127.0.0.1:{allowed.port}"],
                      **net.options()) as mcp:
        assert blocked(mcp.call("run_repo_command", **inputs)) == {place: 1}
        assert mcp.error("run_repo_command", **inputs, allowNetwork=place)["code"] == \
            "invalid_arguments"
        (net.repo / ".env").write_text("PGSANDBOX_EXEC_NETWORK=any\n")
        (net.repo / ".pgsandbox").mkdir()
        project = net.repo / ".pgsandbox/project.json"
        project.write_text(json.dumps({"env": {"PGSANDBOX_EXEC_NETWORK": "any"}}))
        assert mcp.error("run_repo_command", **inputs)["code"] == "invalid_project_config"
        project.write_text(json.dumps({"allowNetwork": [place]}))
        assert blocked(mcp.call("run_repo_command", **inputs)) == {place: 1}
    done = net.with_database(["sh", "-c", '"$@"', "--allow-network=any", *inputs["command"]])
    assert place in done.stderr.splitlines()[-1]
    assert (allowed.arrivals(), other.arrivals()) == (2, 0)


@pytest.mark.parametrize("value", ["localhost", "6379", "127.0.0.1:0", "127.0.0.1:65536", "::1:80",
                                   "*.test:443", "127.0.0.0/8:80", "https://host.test:443",
                                   "user:secret@host.test:443"])
@pytest.mark.parametrize("setting", ["--allow-network", "PGSANDBOX_EXEC_NETWORK"])
@pytest.mark.sampled(2)
def test_a_bad_destination_runs_nothing(net, setting, value):
    flags = [setting, value] if setting[0] == "-" else []
    net.env["PGSANDBOX_EXEC_NETWORK"] = None if flags else f"localhost:1,{value}"
    (error,) = net.call(["touch", "ran"], *flags)["errors"]
    assert error["code"] == "invalid_config" and setting in error["message"]
    assert ("****" if "@" in value else value) in error["message"] and "secret" not in str(error)
    assert not (net.repo / "ran").exists()


def test_the_flag_needs_a_value_and_the_list_has_a_limit(net):
    for flags in (["--allow-network"], ["--allow-network="], ["--allow-network", "--json"]):
        done = net.home.run("list-databases", *flags)
        assert done.returncode != 0 and "--allow-network needs a value" in done.stderr
    net.env["PGSANDBOX_EXEC_NETWORK"] = ",".join(f"127.0.0.1:{n + 1}" for n in range(300))
    assert "more than 256" in net.call(["true"])["errors"][0]["message"]


def test_refusals_are_counted_up_to_a_limit(net, mock):
    port = mock().port
    checks = [f"tcp 127.0.0.1 {'0' * n}{port}" for n in range(3)]
    checks += [f"tcp 127.0.0.{n} {port}" for n in range(2, 38)]
    _, envelope = net.probe(checks)
    assert blocked(envelope) == {f"127.0.0.1:{port}": 3, "others": 5,
                                 **{f"127.0.0.{n}:{port}": 1 for n in range(2, 33)}}
    assert "never connected to its sandbox" in advice(envelope)
    assert "and others." in advice(envelope)


@ways(HOST, also=USUAL + CONTROLS)
def test_connected_says_whether_the_sandbox_was_reached(net):
    assert net.call(["true"])["result"]["connected"] is False
    result = net.call([*PSQL, "-c", "SELECT 1"])["result"]
    assert (result["stdout"], result["connected"]) == ("1\n", True)
    assert result["blockedConnections"] == []


def test_connected_is_null_for_a_container(shared_home, tmp_path):
    with shared_home.sandbox() as db:
        result = db.ok("run_repo_command", repoPath=str(tmp_path), command=["true"],
                       connectionMode="localContainer")
    assert result["connected"] is None


def test_with_database_ends_with_the_advice_and_reports_it(net, mock):
    port = mock().port
    command = [*PROBE, "sandbox", f"tcp 127.0.0.1 {port}", f"udp sendto 127.0.0.1 {port}"]
    done = net.with_database(command, "--result-format", "json")
    report = json.loads(done.stdout)
    line = (f"The command was not allowed to connect to 127.0.0.1:{port}, udp://127.0.0.1:{port}. "
            f"To allow them, start pgsandbox with --allow-network 127.0.0.1:{port} "
            "--allow-network any")
    assert done.returncode == 0 and done.stderr.splitlines()[-1] == f"pgsandbox: {line}"
    assert line in report["warnings"]
    assert report["command"]["connected"] is True
    assert report["command"]["blockedConnections"] == [
        {"address": f"127.0.0.1:{port}", "count": 1},
        {"address": f"udp://127.0.0.1:{port}", "count": 1}]
    assert "not allowed" not in net.with_database([*PROBE, "sandbox"]).stderr


def test_a_sockets_name_stays_text(net):
    command = [*PROBE[:-1], "-c", "import socket; "
               r"socket.socket(socket.AF_UNIX).connect_ex(b'/none/\x1b[2J\n\xff')"]
    done = net.with_database(command)
    assert "\x1b" not in done.stderr and "not allowed" in done.stderr.splitlines()[-1]
    assert list(blocked(net.call(command))) == ["/none/?[2J?\ufffd"]


@ways(NAMESPACES, also=CONFINED)
def test_dockers_socket_takes_a_setting(net, mock):
    path = net.home.path / f"{net.repo.name}-docker.sock"
    docker, other = mock(path), mock(net.repo.with_suffix(".sock"))
    checks = [f"unix ../{path.name}", f"unix ../{net.repo.name}.sock"]
    text = advice(net.probe(checks[:1])[1])
    assert "Keep it closed" in text and "PGSANDBOX_EXEC_SOCKETS" not in text
    assert docker.arrivals() == 0
    net.env["PGSANDBOX_EXEC_SOCKETS"] = path
    assert net.probe(checks)[0][checks[0]] == "ok"
    assert (docker.arrivals(), other.arrivals()) == (1, 0)


@ways(NAMESPACES, also=[*USUAL, HOST])
def test_a_server_on_a_unix_socket(net, shared_database):
    net.env["PGSANDBOX_ADMIN_DATABASE_URL"] = shared_database.new_admin().replace(
        "127.0.0.1", quote(str(shared_database.path), safe=""))
    result = json.loads(net.with_database([*PSQL, "-c", "SELECT inet_server_addr() IS NULL"],
                                          "--result-format", "json").stdout)["command"]
    assert (result["stdout"], result["connected"]) == ("t\n", True), result


@ways(DOCKER, also=USUAL)
def test_a_query_can_be_cancelled(net):
    (net.repo / "cancel.py").write_text("""if True:
        import os, psycopg2, threading
        connection, done = psycopg2.connect(os.environ["DATABASE_URL"]), threading.Event()
        def cancel():
            while not done.wait(0.02):
                connection.cancel()
        threading.Thread(target=cancel, daemon=True).start()
        try:
            connection.cursor().execute("SELECT pg_sleep(600)")
        except psycopg2.errors.QueryCanceled:
            print("cancelled")
        done.set()""")
    assert net.call([PROBE[0], "cancel.py"])["result"]["stdout"] == "cancelled\n"


@ways(NAMESPACES, also=[Way("landlock")])
def test_a_caller_that_has_a_seccomp_listener_is_told(net):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        net.first_step = kernel.with_a_listener(theirs)
        (error,) = net.call(["touch", "ran"])["errors"]
        assert error["code"] == "isolation_unavailable" and "--allow-network any" in error["hint"]
        assert "another program already answers" in error["message"]
        assert not (net.repo / "ran").exists()
        assert "another program already answers" in \
            net.home.run("doctor", **net.options()).stdout
        result = net.call([*PSQL, "-c", "SELECT 1"], "--allow-network", "any")["result"]
        assert (result["stdout"], result["connected"]) == ("1\n", None)
        assert "can reach any server" in \
            net.home.run("doctor", "--allow-network", "any", **net.options()).stdout
