"""URLs as drivers and frameworks keep them. Hosts that are not ours only meet list_profiles."""
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.harness import Sandbox, query
from support.profiles import URL, assert_works, profiles, refusal

FORMS = [
    "postgresql://{login}@{place}?schema=public&pgbouncer=true&connection_limit=1&pool_timeout=0",
    "postgresql+psycopg2://{login}@{place}",
    "postgresql+asyncpg://{login}@{place}?ssl=prefer&prepared_statement_cache_size=0",
    "jdbc:postgresql://{place}?user=kept&password=a+b%2Bc==&ssl=false&prepareThreshold=0",
    "postgres://{login}@{place}?sslmode=disable&supa=base-pooler.x&",
    "postgres://{login}@{place}?pool_max_conns=10&default_query_exec_mode=simple_protocol",
    "postgres://{login}@{place}?ssl=0&uselibpqcompat=true&options=-c+work_mem=8MB",
    "postgis://{login}@{place}?conn_max_age=600",
    "ecto://{login}@{place}?pool_size=10&ssl=false",
    '"pgsql://{login}@{place}?serverVersion=15&charset=utf8"\r\n',
]


@pytest.fixture(scope="module")
def parts(server):
    server.sql("CREATE ROLE kept LOGIN CREATEDB CREATEROLE PASSWORD 'a b+c=='")
    server.sql("CREATE DATABASE kept OWNER kept")
    query(server.url("kept", "a%20b+c==", "kept"),
          'CREATE TABLE t AS SELECT 1 AS n; CREATE SCHEMA "My App"; CREATE SCHEMA app; '
          'CREATE TABLE "My App".t AS SELECT 2 AS n; CREATE TABLE app.t AS SELECT 3 AS n')
    return {"login": "kept:a%20b+c==", "place": f"127.0.0.1:{server.port}/kept"}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("form", FORMS)
def test_a_source_is_read_and_cloned(shared_home, parts, form):
    url = form.format(**parts)
    with shared_home.mcp(env={"PGSANDBOX_SOURCE_APP_URL": url}) as mcp:
        assert mcp.ok("run_sql", source="app", sql="TABLE t")["rows"] == [{"n": 1}]
        with Sandbox(mcp, mcp.ok("clone_database", sourceDatabaseUrl=url)) as copy:
            assert copy.value("TABLE t") == 1


@pytest.mark.parametrize("hosts", ["host=127.0.0.1:{port}", "host=127.0.0.1%3A{port}",
                                   "host={empty}:1&host=127.0.0.1:{port}",
                                   "host=127.0.0.1:{port}&host={empty}"])
def test_hosts_and_ports_in_the_query(shared_home, server, parts, hosts, tmp_path):
    url = f"postgresql+psycopg2://{parts['login']}@/kept?" + hosts.format(port=server.port,
                                                                          empty=tmp_path)
    with shared_home.mcp(env={"PGSANDBOX_SOURCE_APP_URL": url}) as mcp:
        assert mcp.ok("run_sql", source="app", sql="TABLE t")["rows"] == [{"n": 1}]


@pytest.mark.parametrize("given, meant", [
    ("host=::1", "[::1]"), ("host=%3A%3A1&port=7", "[::1]:7"), ("host=[::1]:7", "[::1]:7"),
    ("host=localhost:7&host=127.0.0.1&port=8", "localhost:7,127.0.0.1:8"),
    ("host=localhost,127.0.0.1&port=7,8", "localhost:7,127.0.0.1:8")])
def test_each_host_keeps_its_port(home, given, meant):
    home.env[URL] = f"postgresql://u:hunter2@/db?{given}"
    assert profiles(home)[0]["adminUrl"] == f"postgresql://u:****@{meant}/db"


@pytest.mark.sampled(2)
@pytest.mark.parametrize("form", FORMS[:4])
def test_an_admin_url_gives_sandboxes_a_plain_one(home, parts, form):
    home.env[URL] = form.format(**parts)
    made = urlsplit(assert_works(home).created["connectionStringRedacted"])
    assert made.scheme == "postgresql" and set(dict(parse_qsl(made.query))) <= {"sslmode"}


@pytest.mark.parametrize("ending, n", [("schema=My%20App", 2), ("currentSchema=absent,app", 3),
                                       ("search_path=app", 3)])
def test_the_schema_of_a_url_is_the_one_that_is_read(shared_home, parts, ending, n):
    url = "postgresql://{login}@{place}?".format(**parts) + ending
    with shared_home.mcp(env={"PGSANDBOX_SOURCE_APP_URL": url}) as mcp:
        assert mcp.ok("run_sql", source="app", sql="TABLE t")["rows"] == [{"n": n}]
        assert mcp.ok("run_sql", source="app",
                      sql="SET search_path = public; TABLE t")["rows"] == [{"n": 1}]


@pytest.mark.parametrize("prefix, given, meant", [
    ("", "ssl=true", {"sslmode": "require"}),
    ("", "sslmode=verify-full&ssl=true", {"sslmode": "verify-full"}),
    ("", "ssl=verify-ca", {"sslmode": "verify-ca"}),
    ("", "sslmode=no-verify", {"sslmode": "require"}),
    ("", "sslaccept=strict&sslmode=require&sslcert=/ca.pem",
     {"sslmode": "verify-full", "sslrootcert": "/ca.pem"}),
    ("", "sslmode=require&sslaccept=accept_invalid_certs", {"sslmode": "require"}),
    ("", "options=endpoint=ep-1", {"options": "endpoint=ep-1"}),
    ("jdbc:", "ssl", {"sslmode": "verify-full"}),
    ("jdbc:", "sslfactory=org.postgresql.ssl.NonValidatingFactory&ssl=true",
     {"sslmode": "require"}),
    ("jdbc:", "targetServerType=preferSecondary&ApplicationName=my+app&connectTimeout=7",
     {"target_session_attrs": "prefer-standby", "application_name": "my app",
      "connect_timeout": "7"})])
def test_what_a_parameter_means_is_kept(home, prefix, given, meant):
    home.env[URL] = f"{prefix}postgresql://u:hunter2@localhost:1/db?{given}"
    assert dict(parse_qsl(urlsplit(profiles(home)[0]["adminUrl"]).query)) == meant


@pytest.mark.parametrize("url, words", [
    ("postgresql://u:hunter2@localhost/db?sslmod=require", "does not take: sslmod"),
    ("postgresql://u:hunter2@localhost/db?sslidentity=a.p12", "does not take: sslidentity"),
    ("postgresql://u@localhost/db?password=a&hunter2=b", "does not take"),
    ("postgresql://u:a/b?hunter2=c@localhost/db", "does not take"),
    ("postgresql://u:hunter2/?pool=c@localhost/db", "does not take"),
    ("postgresql://u:12/hunter2?pool=c@localhost/db", "does not take"),
    ("postgresql://u:hunter2@localhost/db?ssl=maybe", "invalid sslmode"),
    ("postgresql://u:hunter2@localhost/db?sslrootcert=system&sslmode=require", "verify-full"),
    ("mysql+pymysql://u:hunter2@localhost/db", "does not start with")])
def test_what_is_not_understood_is_refused(home, url, words):
    home.env[URL] = url
    assert words in refusal(home)


def test_no_dialect_lets_a_caller_name_a_private_file(shared_home, tmp_path):
    (tmp_path / "private").touch(0o600)
    for ending in ("passfile=x", f"sslaccept=strict&sslcert={tmp_path}/private"):
        error = shared_home.error("clone_database", sourceDatabaseUrl=(
            f"postgresql+psycopg://u:p@127.0.0.1:1/db?schema=public&{ending}"))
        assert error["code"] == "invalid_arguments" and "private file" in error["message"]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("form", [FORMS[1], FORMS[3], *FORMS[-3:]])
def test_a_file_that_configures_such_a_url_is_hidden_from_commands(shared_home, tmp_path, form):
    url = form.format(login="u:hunter2", place="localhost:1/db")
    (tmp_path / ".env").write_text(f"PGSANDBOX_SOURCE_APP_URL={url}\n")
    (tmp_path / "open").write_text("seen")
    shown = shared_home.run("with-database", "--", "sh", "-c", "cat .env open; env", cwd=tmp_path,
                            env={"KEPT": url})
    assert "localhost:1/" not in shown.stdout
    assert "seen" in shown.stdout or ".env" in shown.stderr
