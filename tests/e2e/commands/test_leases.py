"""A command takes fresh copies of its database from PGSANDBOX_LEASE_URL."""
import json
import signal
import textwrap

import pytest

from support.harness import Home, wait_until
from support.profiles import URL

pytestmark = pytest.mark.halved

# What each command begins with. The tests' assertions run inside the command.
PRELUDE = """
import json, os, socket, sys, time, urllib.error, urllib.parse, urllib.request
import psycopg2

LEASES, OWN = os.environ.get("PGSANDBOX_LEASE_URL"), os.environ["DATABASE_URL"]

def http(method, url=LEASES, data=None):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, method=method)) as answer:
            return answer.status, json.load(answer)
    except urllib.error.HTTPError as refusal:
        return refusal.code, json.load(refusal)["error"]

def take():
    status, lease = http("POST")
    assert status == 200 and list(lease) == ["id", "url"], lease
    return lease

def give_back(lease):
    return http("DELETE", f"{LEASES}/{lease['id']}")[0]

def connect(url, **overrides):
    conn = psycopg2.connect(url, **overrides)
    conn.autocommit = True
    return conn.cursor()

def sql(url, text):
    cursor = connect(url)
    cursor.execute(text)
    rows = cursor.fetchall() if cursor.description else None
    cursor.connection.close()
    return rows

def is_refused(url, **overrides):
    try:
        connect(url, **overrides)
    except psycopg2.OperationalError:
        return True
"""
SCHEMA = """CREATE TABLE t (n serial); INSERT INTO t DEFAULT VALUES;
    DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET work_mem = ''5MB''', current_database());
    END $$"""
TEMPLATE = ("--template", "leased", "--template-key", "schema.sql",
            "--template-command", '["psql", "-Xq", "-f", "schema.sql"]')
FURTHER = "SELECT datname FROM pg_database WHERE datname ~ '^(lease|extra)_|_leases_'"
FURTHER_ROLES = "SELECT rolname FROM pg_roles WHERE rolname ~ '^(lease|extra)_|_leases_'"


def command(path, script):
    (path / "schema.sql").write_text(SCHEMA)
    (path / "script.py").write_text(PRELUDE + textwrap.dedent(script))
    return ["/usr/bin/python3", "script.py"]


def run(home, path, script, *flags):
    return home.run("with-database", *flags, "--", *command(path, script), cwd=path, check=True)


@pytest.fixture(scope="module")
def plain():
    """A home without fsync, where a command's sandbox is in the managed cluster."""
    with Home() as made:
        yield made


@pytest.fixture(params=["managed", "dedicated", "external"])
def place(request):
    """A home of each kind, and a function that lists what is left of leases there."""
    if request.param == "dedicated":
        home = request.getfixturevalue("durable_home")
        yield home, lambda: [entry for entry in home.ok("list_databases")["databases"]
                             if "_leases_" in entry["databaseName"]]
    elif request.param == "managed":
        home = request.getfixturevalue("plain")
        yield home, lambda: home.admin(FURTHER) + home.admin(FURTHER_ROLES)
    else:
        server = request.getfixturevalue("server")
        with Home(**{URL: server.new_admin()}) as home:
            yield home, lambda: server.sql(FURTHER) + server.sql(FURTHER_ROLES)


@pytest.mark.sampled(1)
def test_each_lease_is_the_database_as_it_was_when_the_command_began(place, tmp_path):
    home, left = place
    run(home, tmp_path, """
        sql(OWN, "INSERT INTO t DEFAULT VALUES; CREATE TABLE later ()")
        seen = set()
        for _ in range(3):
            lease = take()
            assert not seen & {lease["id"], lease["url"]}
            seen |= {lease["id"], lease["url"]}
            assert sql(lease["url"], "INSERT INTO t DEFAULT VALUES; TABLE t") == [(1,), (2,)]
            assert sql(lease["url"], "SELECT to_regclass('later'), current_setting('work_mem')") \\
                == [(None, "5MB")]
            left_open = connect(lease["url"])
            assert (give_back(lease), give_back(lease)) == (200, 404)
            while not is_refused(lease["url"]):
                time.sleep(0.01)
        never_returned = connect(take()["url"])
    """, *TEMPLATE)
    assert left() == []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_leases_go_however_the_command_ends(plain, tmp_path, how):
    script = "cursor = connect(take()['url']); print(flush=True); time.sleep(60)"
    with plain.start("with-database", "--", *command(tmp_path, script), cwd=tmp_path) as process:
        assert process.stdout.readline() == b"\n" and plain.admin(FURTHER)
        process.send_signal(how)
    wait_until(lambda: not plain.admin(FURTHER) + plain.admin(FURTHER_ROLES), "the leases are gone")


@pytest.mark.slow
def test_a_command_that_migrates_by_itself_is_told_why_its_leases_are_empty(plain, tmp_path):
    assert "--migrated" in run(plain, tmp_path, "sql(OWN, 'CREATE TABLE t ()'); take()").stderr
    assert "--migrated" not in run(plain, tmp_path, "take(); sql(OWN, 'SELECT')").stderr


def test_the_endpoint_offers_nothing_else(plain, tmp_path):
    run(plain, tmp_path, """
        other = LEASES[:-1] + ("0" if LEASES[-1] != "0" else "1")
        root = LEASES.rpartition("/")[0]
        lease = take()
        number = int(lease["id"])
        for method, url in [("POST", other), ("DELETE", f"{other}/{number}"), ("POST", root),
                            ("GET", LEASES), ("DELETE", LEASES), ("POST", f"{LEASES}/{number}"),
                            ("DELETE", f"{LEASES}/{number + 1}"),
                            ("DELETE", f"{LEASES}/{2 ** 32 + number}")]:
            assert http(method, url)[0] == 404, (method, url)
        address = ("127.0.0.1", urllib.parse.urlsplit(LEASES).port)
        silent = socket.create_connection(address)
        assert http("POST", data=b"a body is ignored")[0] == 200
        assert http("POST", LEASES + "/", data=iter([b"in", b"chunks"]))[0] == 200
        assert sql(lease["url"], "SELECT 1") == [(1,)]
    """)


def test_a_lease_reaches_no_other_database_and_no_other_sandbox_reaches_it(plain, tmp_path):
    with plain.sandbox() as neighbour:
        (tmp_path / "neighbour").write_text(neighbour.url())
        done = run(plain, tmp_path, """
            url, neighbour = take()["url"], open("neighbour").read()
            def name(url):
                return urllib.parse.urlsplit(url).path[1:]
            [(origin,)] = sql(url, "SELECT datname FROM pg_database WHERE datname ~ '_leases_'")
            for database in (origin, name(neighbour), name(OWN), "postgres", "template1"):
                assert is_refused(url, dbname=database), database
            assert not is_refused(neighbour) and is_refused(neighbour, dbname=name(url))
            assert sql(url, "SELECT rolsuper OR rolcreatedb OR rolcreaterole FROM pg_roles "
                            "WHERE rolname = user") == [(False,)]
            print(url)
        """)
    assert ":[REDACTED]@" in done.stdout


@pytest.mark.slow
def test_the_limit_is_a_clear_refusal_that_a_return_lifts(plain, tmp_path):
    run(plain, tmp_path, """
        leases = [take() for _ in range(64)]
        status, error = http("POST")
        assert (status, error["code"]) == (429, "too_many_leases") and "64" in error["message"]
        assert give_back(leases[0]) == 200
        assert len({lease["id"] for lease in [*leases, take()]}) == 65
    """)


@pytest.mark.slow
def test_parallel_tests_never_share_a_lease(durable_home, tmp_path):
    run(durable_home, tmp_path, """
        from concurrent.futures import ThreadPoolExecutor
        def test(_):
            lease = take()
            assert sql(lease["url"], "INSERT INTO t DEFAULT VALUES; TABLE t") == [(1,), (2,)]
            assert give_back(lease) == 200
            return lease["id"]
        assert len(set(ThreadPoolExecutor(8).map(test, range(40)))) == 40
    """, *TEMPLATE)


def test_an_existing_sandbox_is_copied_before_the_command_has_changed_it(plain, tmp_path):
    def run_in(db, script, **inputs):
        result = db.ok("run_repo_command", repoPath=str(tmp_path),
                       command=command(tmp_path, script), **inputs)
        assert result["exitCode"] == 0, result["stderr"]

    with plain.sandbox() as db:
        db.sql(SCHEMA)
        run_in(db, "assert sql(take()['url'], 'TABLE t') == [(1,)]")
        run_in(db, """
            sql(OWN, "INSERT INTO t DEFAULT VALUES")
            status, error = http("POST")
            assert (status, error["code"]) == (503, "lease_unavailable"), error
            assert "--leases" in error["message"]
        """)
        run_in(db, """
            sql(OWN, "DELETE FROM t")
            assert sql(take()["url"], "TABLE t") == [(1,), (2,)]
        """, leases=True)
    assert plain.admin(FURTHER) == []


@pytest.mark.slow
def test_a_superusers_lease_has_its_roles_and_grants(durable_home, tmp_path):
    (tmp_path / "roles.sql").write_text("""
        CREATE ROLE app; CREATE TABLE t (); GRANT SELECT ON t TO app;
        SELECT format('GRANT CREATE ON DATABASE %I TO app', current_database()) \\gexec
        SELECT format('ALTER ROLE app IN DATABASE %I SET search_path = a, "B c"',
                      current_database()) \\gexec""")
    run(durable_home, tmp_path, """
        assert sql(take()["url"], '''
            SELECT has_table_privilege('app', 't', 'SELECT'),
                   has_database_privilege('app', datname, 'CREATE'), setconfig
            FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase
            WHERE datname = current_database() AND setrole = 'app'::regrole''') \\
            == [(True, True, ['search_path=a, "B c"'])]
    """, "--superuser", "--template", "leased-roles", "--template-key", "roles.sql",
        "--template-command", '["psql", "-Xq", "-f", "roles.sql"]')


@pytest.mark.sampled(1)
def test_an_extra_database_is_empty_and_the_commands_own(place, tmp_path):
    home, left = place
    (tmp_path / ".pgsandbox").mkdir()
    (tmp_path / ".pgsandbox/project.json").write_text(json.dumps({"extraDatabases": ["ROOT_URL"]}))
    run(home, tmp_path, """
        urls = {OWN, os.environ["SHADOW_URL"], os.environ["ROOT_URL"]}
        assert len(urls) == 3
        for url in urls - {OWN}:
            sql(url, "CREATE TABLE t (); DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        assert sql(OWN, "TABLE t") == [(1,)]
    """, *TEMPLATE, "--extra-database", "SHADOW_URL")
    wait_until(lambda: not left(), "the extra databases are gone")


@pytest.mark.parametrize("name", ["DATABASE_URL", "PGSANDBOX_LEASE_URL", "PGHOST", "no-name",
                                  "APP_URL"])
def test_an_extra_database_needs_a_variable_of_its_own(plain, tmp_path, name):
    done = plain.run("with-database", "--database-url-env", "APP_URL", "--extra-database", name,
                     "--", "touch", "ran", cwd=tmp_path)
    assert done.returncode and name in done.stderr and not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_nested_call_points_to_the_lease(plain, tmp_path):
    done = plain.run("with-database", "--allow-read", plain.program, "--",
                     plain.program, "create-database", cwd=tmp_path)
    assert done.returncode == 1 and "PGSANDBOX_LEASE_URL" in done.stdout + done.stderr
    assert "Mend the file" not in done.stdout + done.stderr
