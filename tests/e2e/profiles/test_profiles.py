"""Configuration. Hosts that are not ours only ever meet list_profiles, which does not connect."""
import json
import select
import socket
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from support.harness import MAJOR, Server, query
from support.profiles import URL, assert_works, profiles, refusal

UNUSED = "postgresql://u:hunter2@localhost:1/db"


def configure(home, content):
    path = home.path / "config.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    home.env["PGSANDBOX_CONFIG"] = str(path)


def test_list_profiles_starts_nothing(home):
    result = home.ok("list_profiles")
    assert set(result) >= {"serverVersion", "toolCount", "restartRequiredAfterSetupNote",
                           "availablePostgresVersions", "hints", "profiles"}
    assert str(MAJOR) in result["availablePostgresVersions"]
    local, *others = result["profiles"]
    assert set(local) >= {"name", "default", "postgresVersion", "port", "managedLocal",
                          "allowedExtensions", "adminUrl", "source"}
    assert (local["name"], local["default"], local["managedLocal"]) == ("local", True, True)
    assert f"local-pg{MAJOR}" in [profile["name"] for profile in others]
    assert not list(home.path.rglob("PG_VERSION"))


@pytest.mark.sampled(1)
@pytest.mark.parametrize("way", ["variable", "flag", "file"])
def test_each_way_to_configure_overrides_the_one_before(home, server, way):
    url = server.new_admin()
    home.env[URL] = url if way == "variable" else UNUSED
    flags = {"variable": [], "flag": ["--admin-url", url], "file": ["--admin-url", UNUSED]}[way]
    if way == "file":
        configure(home, {"profiles": [{"name": "default", "adminUrl": url}]})
    with home.mcp(args=["mcp", *flags]) as mcp:
        (profile,) = profiles(mcp)
        assert profile["adminUrl"] == url.replace("admin-secret", "****")
        assert (profile["name"], profile["port"]) == ("default", server.port)
        assert_works(mcp)
    assert not list(home.path.rglob("PG_VERSION"))


def test_variables(home, server):
    home.env.update({URL: server.new_admin(), "PGSANDBOX_DEFAULT_PROFILE": "ci",
                     "PGSANDBOX_DATABASE_PREFIX": "My App", "PGSANDBOX_MAX_TTL_MINUTES": " 30 ",
                     "PGSANDBOX_ALLOWED_EXTENSIONS": "Vector, citext,,vector",
                     "PGSANDBOX_POSTGRES_VERSION": "18.4"})
    (profile,) = profiles(home)
    assert [profile[key] for key in ("name", "allowedExtensions", "postgresVersion",
                                     "defaultTtlMinutes")] == ["ci", ["citext", "vector"], "18", 30]
    assert assert_works(home).name.startswith("my_app_sandbox_")
    assert home.error("create_database", ttlMinutes=31)["code"] == "invalid_ttl"


@pytest.mark.sampled(5)
@pytest.mark.parametrize("rest, host", [
    ("db.invalid/db", "db.invalid"), ("localhost,db.invalid/db", "db.invalid"),
    ("localhost/db?host=db.invalid", "db.invalid"), ("/db?%68ost=db.invalid", "db.invalid"),
    ("localhost/db?hostaddr=192.0.2.1", "192.0.2.1"), ("[2001:db8::1]/db", "2001:db8::1"),
    ("/db?service=far", "db.invalid"), ("localhost/db?service=address", "192.0.2.1"),
    ("localhost.db.invalid/db", "localhost.db.invalid"),
    ("127.0.0.1.invalid", "127.0.0.1.invalid")])
def test_host_policy(home, rest, host):
    (home.path / ".pg_service.conf").write_text(
        "[far]\nhost=db.invalid\n[address]\nhostaddr=192.0.2.1\n")
    home.env[URL] = f"postgresql://u:hunter2@{rest}"
    message = refusal(home)
    assert host in message and URL in message
    home.env["PGSANDBOX_ALLOW_EXTERNAL_ADMIN_URL"] = "Yes"
    assert host in profiles(home)[0]["adminUrl"]
    home.env["PGSANDBOX_ALLOWED_ADMIN_HOSTS"] = "other.invalid"
    assert "PGSANDBOX_ALLOWED_ADMIN_HOSTS" in refusal(home)
    home.env.update(PGSANDBOX_ALLOWED_ADMIN_HOSTS=f"other.invalid, [{host.upper()}]",
                    PGSANDBOX_ALLOW_EXTERNAL_ADMIN_URL="0")
    assert host in profiles(home)[0]["adminUrl"]


@pytest.mark.parametrize("rest", ["LOCALHOST/db", "127.0.0.1/db", "[::1]:1/db", "/db?host=/s"])
def test_local_hosts_always_pass(home, rest):
    home.env.update({URL: f"postgresql://u@{rest}", "PGSANDBOX_ALLOWED_ADMIN_HOSTS": "db.invalid"})
    assert profiles(home)[0]["adminUrl"] == home.env[URL]


def test_a_database_name_is_not_read_as_more_settings(home, server):
    home.env[URL] = server.url(database=quote("dbname=postgres"))
    assert '"dbname=postgres" does not exist' in home.error("list_databases")["message"]


@pytest.mark.sampled(2)
@pytest.mark.parametrize("source", ["query", "service", "pgpass", "PGPASSWORD", "socket"])
def test_the_admins_credentials_never_reach_a_sandbox_url(home, server, source):
    admin = urlsplit(server.new_admin()).username
    base = f"postgresql://127.0.0.1:{server.port}/{admin}?application_name=kept&user={admin}"
    home.env[URL] = base
    if source == "query":
        home.env[URL] += f"&password=admin-secret&sslpassword=admin-secret&dbname={admin}"
    elif source == "service":
        (home.path / ".pg_service.conf").write_text("[s]\npassword=admin-secret\n")
        home.env[URL] += "&service=s"
    elif source == "pgpass":
        (home.path / "secrets").write_text("*:*:*:*:admin-secret\n")
        (home.path / "secrets").chmod(0o600)
        home.env[URL] += "&passfile=" + quote(str(home.path / "secrets"))
    else:
        home.env["PGPASSWORD"] = "admin-secret"
    if source == "socket":
        server.path.chmod(0o711)  # the workers give up root's power to enter any directory
        home.env[URL] += f"&host={server.path}"
    with home.mcp() as mcp, mcp.sandbox() as db:
        url = db.url()
        assert "admin-secret" not in json.dumps([url, db.created, profiles(mcp)])
        assert set(parse_qs(urlsplit(url).query)) - {"host", "port"} == {"application_name"}
        assert query(url, "SELECT current_user, current_database()") == [(db.role, db.name)]
        assert db.value("SELECT current_user") == db.role


def test_the_admins_role_option_does_not_reach_a_sandbox(home, server):
    group = urlsplit(server.new_admin()).username
    url = server.new_admin(f"IN ROLE {group}")
    home.env[URL] = f"{url}?options=" + quote(f"-c role={group} -c work_mem=5MB")
    with home.sandbox() as db:
        assert db.value("SELECT current_user || current_setting('work_mem')") == f"{db.role}5MB"
        assert group not in db.url()


def test_a_wrong_password_and_a_stopped_server(home, server):
    home.env[URL] = server.url(password="hunter2")
    error = home.error("create_database")
    assert error["code"] == "postgres_auth_failed" and "hunter2" not in json.dumps(error)
    home.env[URL] = f"{server.url()}?host={quote(str(home.path))}"
    assert home.error("delete_database", databaseId="x")["code"] == "postgres_connection_failed"


@pytest.mark.sampled(1)
@pytest.mark.parametrize("database", ["own", "postgres"])
def test_an_admin_with_only_createdb_and_createrole(home, database):
    with Server() as server:
        url = server.new_admin()
        home.env[URL] = url if database == "own" else url.rpartition("/")[0] + "/postgres"
        with home.mcp() as mcp:
            first_calls = [mcp.begin("list_databases") for _ in range(4)]
            assert [mcp.finish(call)["errors"] for call in first_calls] == [[]] * 4
            with home.sandbox() as db:
                db.ok("get_connection_string", resetPassword=True)
                assert mcp.ok("list_databases")["databases"][0]["databaseId"] == db.id
            assert_works(mcp)


@pytest.mark.parametrize("powers", ["CREATEDB", "CREATEROLE"])
def test_an_admin_that_lacks_a_power_is_told_and_leaves_nothing(home, server, powers):
    home.env.update({URL: server.new_admin(powers), "PGSANDBOX_DATABASE_PREFIX": "weak"})
    error = home.error("create_database")
    assert error["code"] == "permission_denied" and "CREATEDB and CREATEROLE" in error["hint"]
    assert server.sql("SELECT 1 FROM pg_roles WHERE rolname LIKE 'weak%'") == []
    assert home.ok("list_databases", includeExpired=True)["databases"] == []


@pytest.mark.parametrize("table", ["databases", "events", "format"])
def test_metadata_tables_of_another_role_are_refused(home, server, table):
    stranger = urlsplit(server.new_admin("")).username
    home.env[URL] = url = server.new_admin("SUPERUSER")
    query(url, f"CREATE TABLE pgsandbox_{table} (); "
               f"ALTER TABLE pgsandbox_{table} OWNER TO {stranger}")
    error = home.error("create_database")
    assert error["code"] == "metadata_untrusted" and stranger in error["message"]


@pytest.mark.parametrize("name, value", [
    ("DEFAULT_TTL_MINUTES", "soon"), ("DEFAULT_TTL_MINUTES", "0"), ("DEFAULT_TTL_MINUTES", "1441"),
    ("MAX_TTL_MINUTES", "1.5"), ("MAX_TTL_MINUTES", "9" * 30), ("ALLOW_EXTERNAL_ADMIN_URL", "si"),
    ("MAX_ACTIVE_DATABASES_PER_OWNER", "-1"), ("ALLOWED_EXTENSIONS", "a b"), ("AUTO_CLEANUP", "2"),
    ("POSTGRES_VERSION", "new"), ("POSTGRES_VERSION", "9"), ("DATABASE_PREFIX", "pg"),
    ("DEFAULT_PROFILE", "other"), ("CONFIG", "missing.json"), ("CONFIG", "."),
    *(("ADMIN_DATABASE_URL", url) for url in (
        "host=localhost password=hunter2", "mysql://u:hunter2@localhost", f"{UNUSED}?colour=red",
        "postgres://u:a@hunter2@localhost", "postgres://u:hunter2/x@localhost",
        "postgres://u:hunter2%zz@localhost", "postgres://u:hunter2@localhost:99999",
        f"{UNUSED}?sslmode=verify_full", f"{UNUSED}?service=undefined"))])
def test_a_bad_variable_is_named(home, name, value):
    home.env[f"PGSANDBOX_{name}"] = value
    assert f"PGSANDBOX_{name}" in refusal(home)


GOOD = {"name": "a", "adminUrl": UNUSED}


@pytest.mark.parametrize("content, named", [
    ({}, "profiles"), ({"profiles": []}, "profiles"), ([], "object"), (b"", "line 1"),
    (b'{\n"profiles": [}', "line 2"), ({"profiles": [GOOD], "defaultProfile": "b"}, "defaultProf"),
    ({"profiles": [GOOD, GOOD]}, "profiles[1]"), ({"profiles": [None]}, "profiles[0]"),
    ({"profiles": [{"name": "a"}]}, "adminUrl"), ({"profiles": [{"adminUrl": UNUSED}]}, "name"),
    ({"profiles": [{**GOOD, "maxTtl": 5}]}, "maxTtlMinutes"),
    ({"profiles": [{**GOOD, "allowedAdminHosts": 5}]}, "allowedAdminHosts")])
def test_a_bad_file_is_named(home, content, named):
    configure(home, content)
    message = refusal(home)
    assert "config.json" in message and named in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it(home, encoding):
    configure(home, ('// ours\r\n{"$schema": "x", /* one */ "profiles": [\r\n'
                     f'\t{{"name": "café", "adminUrl": "{UNUSED}", "postgresVersion": 17,}},\r\n'
                     ']}\r\n').encode(encoding))
    assert [(p["name"], p["postgresVersion"]) for p in profiles(home)] == [("café", "17")]


@pytest.mark.slow
def test_several_profiles(home, server):
    configure(home, {"defaultProfile": "b", "profiles": [
        {"name": "down", "adminUrl": f"{server.url()}?host={quote(str(home.path))}"},
        {"name": "a", "adminUrl": server.new_admin(), "postgresVersion": "16"},
        {"name": "b", "adminUrl": server.new_admin()}]})
    with home.mcp() as mcp, mcp.sandbox(postgresVersion="16.2") as a, mcp.sandbox() as b:
        assert (a.created["profile"], b.created["profile"]) == ("a", "b")
        assert a.value("SELECT current_database()") == a.name
        assert a.error("delete_database", profile="b")["code"] == "database_not_found"
        assert "down" in mcp.error("delete_database", databaseId="unknown")["message"]
        everything = mcp.ok("list_databases", postgresVersion="*")
        assert [row["databaseId"] for row in everything["databases"]] == [a.id, b.id]
        for result in (everything, mcp.ok("cleanup_expired", includeAllVersions=True)):
            assert result["scope"] == "allVersions"
            assert [(f["profile"], f["category"]) for f in result["failures"]] == [
                ("down", "profile_unavailable")]
        assert mcp.ok("cleanup_expired")["remainingProfiles"] == ["down", "a"]
        for arguments, code in (({"profile": "c"}, "unknown_profile"),
                                ({"profile": "a", "postgresVersion": "17"}, "version_mismatch"),
                                ({"postgresVersion": "17"}, "postgres_version_unavailable")):
            assert mcp.error("create_database", **arguments)["code"] == code


def test_custom_settings_of_the_admin_stay_out_of_sandbox_urls(home, server):
    home.env[URL] = server.new_admin() + "?options=" + quote("-c app.token=hunter2 -c jit=off")
    with home.sandbox() as db:
        assert parse_qs(urlsplit(db.url()).query)["options"] == ["-c jit=off"]


def test_a_password_file_made_later_is_found(home, server):
    home.env[URL] = server.new_admin(password="late").replace(":late", "")
    with home.mcp() as mcp:
        assert mcp.error("list_databases")["code"] == "postgres_auth_failed"
        (home.path / ".pgpass").touch(0o600)
        (home.path / ".pgpass").write_text("*:*:*:*:late\n")
        assert mcp.ok("list_databases")["databases"] == []


def test_a_search_by_id_ends_at_its_sandbox(home, server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(home, {"defaultProfile": "real", "profiles": [
            {"name": "silent", "adminUrl": f"postgresql://u:p@127.0.0.1:{silent.getsockname()[1]}"},
            {"name": "real", "adminUrl": server.new_admin()}]})
        assert_works(home)
        assert select.select([silent], [], [], 0)[0] == []
