"""The observer shows all that a command does, and changes none of it."""
from urllib.parse import quote, urlsplit

import pytest

from cases.shop import ADD, INDEX, LOCK_2S, SCHEMA, SEED, check, codes
from support.certificates import make_certificate
from support.harness import Server, query
from support.observer_checks import check_every_statement_is_seen, check_same_answers, run_client


@pytest.fixture(scope="module")
def box(shared_home):
    with shared_home.mcp() as mcp, mcp.sandbox() as made:
        query(made.url(), SCHEMA + SEED)
        yield made


def test_a_client_gets_the_server_s_own_answers(box, tmp_path):
    check_same_answers(box, tmp_path)


def test_every_statement_is_seen(box, tmp_path):
    check_every_statement_is_seen(box, tmp_path)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("ending, seconds, blamed", [
    ("sys.exit(1)", 60, ("SELECT 1 / 0", "22012", 2)),
    ("c.ask(simple('SELECT')); sys.exit('division by zero')", 60, ("SELECT 1 / 0", "22012", 2)),
    ("c.ask(simple('SELECT')); sys.exit('out of paper')", 60, (None, None, None)),
    ("c.ask(simple('SELECT pg_sleep(600)'))", 2, ("SELECT pg_sleep(600)", None, 3))],
    ids=["at once", "after tidying up", "for another reason", "out of time"])
def test_a_failure_names_its_statement(box, tmp_path, ending, seconds, blamed):
    result = run_client(box, tmp_path, f"c.ask(simple('SELECT; SELECT 1 / 0'))\n{ending}",
                        timeoutSeconds=seconds)
    (finding,) = result["findings"]
    assert (finding["sql"], finding["sqlstate"], finding["statementIndex"]) == blamed


def test_malformed_messages_end_only_their_connection(box, tmp_path):
    result = run_client(box, tmp_path, f"""
for bad in b'Q\\0\\0\\0\\3', b'Q\\x7f\\0\\0\\0', message('Q', b'no end'), message('?'):
    other = Client(url).ask(bad, 'E')
    print(other.transcript, other.reader.read())
print(Client(url).ask(message('B', b'x') + SYNC).transcript)
with socket.create_connection(c.address) as other:
    other.sendall(b'GET / HTTP/1.1')
    print(other.recv(1))
c.ask(simple({LOCK_2S + ADD!r}))""")
    assert result["command"]["stdout"].splitlines() == [
        *["['E C54000'] b''"] * 2, *["['E C08P01'] b''"] * 2, "['E C08P01', 'Z I']", "b''"]
    assert result["verdict"] == "pass"


@pytest.mark.slow
def test_too_many_connections_are_refused(box, tmp_path):
    result = run_client(box, tmp_path, f"""
others = [socket.create_connection(c.address) for _ in range(400)]
print(b'C53300' in others[-1].recv(200))
c.ask(simple({LOCK_2S + ADD!r}))""")
    assert (result["command"]["stdout"], result["verdict"]) == ("True\n", "pass")


@pytest.mark.slow
def test_a_container_s_url_leads_to_the_observer(box, tmp_path):
    """Docker Desktop brings that name to this machine's loopback, as -h does here."""
    result = check(box, repoPath=str(tmp_path), connectionMode="localContainer", command=[
        "psql", "-Xq", "-h", "127.0.0.1", "-c", LOCK_2S + INDEX, "-c", "\\! printenv PGHOST"])
    assert result["command"]["stdout"] == "host.docker.internal\n"
    assert codes(result["findings"]) == ["blocking_index_build"]


@pytest.mark.slow
def test_another_database_is_reached_but_not_judged(mcp, tmp_path):
    with mcp.sandbox(superuser=True) as box:
        query(box.url(), SCHEMA + SEED)
        result = run_client(box, tmp_path, f"""
name = os.environ['PGDATABASE'] + '_shadow'
c.ask(simple('CREATE DATABASE ' + name))
shadow = Client(url, database=name).ask(simple({SCHEMA + SEED + INDEX!r}))
print(shadow.transcript[-2:], b'C3D000' in Client(url, database='absent').refusal)
c.ask(simple({LOCK_2S + ADD!r}))""")
    assert result["command"]["stdout"] == "['C CREATE INDEX\\x00', 'Z I'] True\n"
    assert (result["verdict"], result["statementCount"]) == ("pass", 3)


@pytest.mark.slow
def test_a_command_that_goes_round_the_observer_cannot_pass(box, tmp_path):
    result = check(box, repoPath=str(tmp_path),
                   command=["psql", "-X", "-p", str(urlsplit(box.url()).port), "-c", ADD])
    assert (result["verdict"], result["statements"]) == ("warn", [])
    assert "command_statements" in codes(result["notChecked"])


@pytest.mark.slow
def test_a_server_that_needs_tls(home, tmp_path):
    certificate = home.path / "server.crt"
    make_certificate(certificate, "localhost")
    with Server(["ssl=on"], {"server.crt": certificate.read_text(),
                             "server.key": certificate.with_suffix(".key").read_text()}) as server:
        home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = (
            server.url().replace("127.0.0.1", "localhost") +
            f"?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={quote(str(certificate))}")
        with home.mcp() as mcp, mcp.sandbox() as box:
            query(box.url(), SCHEMA + SEED)
            check_same_answers(box, tmp_path)
            result = check(box, repoPath=str(tmp_path), command=[
                "psql", "-XAtqc", "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"])
    assert result["command"]["stdout"] == "t\n"


def test_a_server_s_trust_is_not_lent_to_whoever_finds_the_port(home, tmp_path):
    with Server(files={"pg_hba.conf": "host all all 127.0.0.1/32 trust\nlocal all all trust\n"}) \
            as server:
        home.env["PGSANDBOX_ADMIN_DATABASE_URL"] = server.url()
        with home.mcp() as mcp, mcp.sandbox() as box:
            result = run_client(box, tmp_path, """
for login in {}, {'password': 'wrong'}, {'user': 'postgres'}:
    print(b'C28P01' in (Client(url, **login).refusal or b''))""")
    assert result["command"]["stdout"].split() == ["False", "True", "True"]
