"""Masked sources: what their clones hold, and what is refused on the source itself."""
import json
import re
import stat

import pytest

from cases.mask import KEPT, MASK, PLANTED, SCHEMA, WORD, WRONG_RULES, WRONG_SETTINGS
from support.harness import BUILD, Home, query
from support.marker import MARKER
from support.profiles import configure_sources

pytestmark = pytest.mark.halved

USERS = "SELECT to_jsonb(u) FROM users u ORDER BY id"


@pytest.fixture(scope="module")
def prod(source_server):
    """A reader's URL."""
    source_server.sql("CREATE DATABASE masked")
    source_server.sql(SCHEMA, dbname="masked")
    yield source_server.url("reader", MARKER, "masked")
    source_server.sql("DROP DATABASE masked WITH (FORCE)")


@pytest.fixture(scope="module")
def own_home(prod):
    """No plain clone is ever made here, so that its files can be searched."""
    with Home() as home:
        configure_sources(home, {"prod": {"url": prod, "mask": MASK, "allowWrites": True}})
        yield home


@pytest.fixture(scope="module")
def clone(own_home):
    envelope = own_home.call("clone_database", source="prod", includeCredentials=True)
    assert envelope["ok"], envelope
    assert " ".join(envelope["warnings"]).count('Add "alembic_version.*" to keep') == 1
    return envelope["result"]


def column(url, sql):
    return [row[0] for row in query(url, sql)]


def planted_in(directory):
    found = set()
    for path in directory.rglob("*"):
        if path.is_file():
            content = path.read_bytes()
            found |= {value for value in PLANTED if value in content}
    return found


def masks(result):
    return {entry["column"].removeprefix("public."): entry["as"] for entry in result["masked"]}


def test_no_original_reaches_a_file_or_a_result(own_home, clone, source_server):
    own_home.admin("CHECKPOINT")
    assert planted_in(own_home.path) == set()
    assert WORD not in json.dumps(clone)
    # The search finds every one of them where they are.
    source_server.sql("CHECKPOINT")
    (oid,) = column(source_server.url(), "SELECT oid FROM pg_database WHERE datname = 'masked'")
    assert planted_in(source_server.data / "base" / str(oid)) == set(PLANTED)


def test_nor_from_a_dedicated_or_a_schema_only_clone(own_home, clone):
    dedicated = own_home.ok("clone_database", source="prod", dedicated=True,
                            includeCredentials=True)
    empty = own_home.ok("clone_database", source="prod", schemaOnly=True)
    query(dedicated["connectionString"], "CHECKPOINT")
    own_home.admin("CHECKPOINT")
    assert planted_in(own_home.path) == set()
    assert WORD not in json.dumps([dedicated, empty])
    # Replacements repeat from clone to clone.
    assert query(dedicated["connectionString"], USERS) == query(clone["connectionString"], USERS)
    for made in (dedicated, empty):
        own_home.ok("delete_database", databaseId=made["databaseId"])


def test_the_lists_are_true_and_a_dry_run_gives_them_alone(own_home, prod, clone):
    assert sorted(clone["kept"]) == sorted("public." + name for name in KEPT)
    assert masks(clone).items() >= {
        "users.email": "text", "users.gender": "label", "users.birthDate": "date",
        "users.api_key": "null", "users.shout": "generated", "users.reset_token": "uuid",
        "logins.caller": "number", "old_notes.code": "number", "odd.path": "null",
        'odd."a.b"': "text"}.items()
    for table in ("users", "odd"):
        sql = f"SELECT to_jsonb(t) FROM {table} t ORDER BY to_jsonb(t) -> 'id'"
        old, new = column(prod, sql), column(clone["connectionString"], sql)
        assert len(old) == len(new) > 0
        for before, after in zip(old, new):
            for name, value in before.items():
                stays = value is None or f"{table}.{name}" in KEPT
                assert (after[name] == value) == stays, name
    assert own_home.ok("clone_database", source="prod", dryRun=True) == {
        "sourceName": "prod", "masked": clone["masked"], "kept": clone["kept"]}
    assert len(own_home.ok("list_databases")["databases"]) == 1


def test_replacements_look_right_and_joins_hold(clone):
    url = clone["connectionString"]
    for user in column(url, USERS):
        assert re.fullmatch(r"[a-z]{10}\.\d+@[a-z]{4}\.com", user["email"])
        assert re.fullmatch(r"[A-Z][a-z]{2} [a-z]{10} \d+", user["name"])
        assert user["shout"] == user["name"].upper() and user["api_key"] is None
        assert user["birthDate"][:4] in ("1970", "1971") and 10 <= user["lat"] <= 90
        assert len(str(user["phone"])) == 10
    # One key is a citext in another case, one is a number, and the last is not declared.
    assert query(url, "SELECT count(*) FROM logins l JOIN users u ON (l.email, caller, typed) = "
                      "(u.email, phone, u.email::text)") == [(300,)]
    assert query(url, "SELECT count(*) FROM names JOIN users USING (name)") == [(300,)]
    # A list's values change places, and a bound stays.
    assert query(url, "SELECT religion <> 'a', month FROM polls") == [(True, "2024-01")]
    (odd,) = column(url, "SELECT to_jsonb(odd) FROM odd")
    assert odd["doc"]["who"]["mail"] == column(url, USERS)[0]["email"]
    assert sorted(odd["doc"]["who"]) == ["mail", "tel"] and odd["doc"]["who"]["tel"] > 1e9
    assert odd["doc"]["ok"][:2] == [True, None] and odd["doc"]["ok"][2].startswith("2020-")
    assert odd["list"][1] is None and odd["grid"][1][1] is None and odd["home"]["floor"] is None
    assert sorted(odd["pairs"]) == ["k", "n"] and odd["pairs"]["n"] is None
    assert re.fullmatch(r'<a b="\w{10}&amp;">\w{10}<!\[CDATA\[\w{10}]]></a>', odd["page"])


def test_only_a_constraint_that_no_replacement_could_meet_is_lost_and_it_is_listed(prod, clone):
    url = clone["connectionString"]
    assert sorted((entry["kind"], entry["name"]) for entry in clone["skipped"]) == [
        ("check_constraint", "notes.notes_body_check"),
        ("check_constraint", "users.users_initial_check"), ("grant", "reader"),
        ("index", "first_letters"), ("index", "raises"), ("large_objects", "all")]
    sql = ("SELECT conname, conrelid::regclass::text, conislocal FROM pg_constraint "
           "WHERE connamespace = 'public'::regnamespace AND contype = 'c' ORDER BY 1, 2")
    assert query(url, sql) == query(prod, sql)
    assert column(url, "SELECT DISTINCT conname FROM pg_constraint WHERE NOT convalidated "
                       "ORDER BY 1") == ["notes_body_check", "users_initial_check"]


def test_the_key_is_private_and_decides_the_replacements(own_home, clone):
    key = own_home.state / "mask-key"
    text = key.read_text()
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    try:
        key.write_text(text[:20])
        assert own_home.error("clone_database", source="prod")["code"] == "state_unavailable"
        key.unlink()
        other = own_home.ok("clone_database", source="prod", includeCredentials=True)
        emails = [set(column(made["connectionString"], "SELECT email FROM users"))
                  for made in (clone, other)]
        assert len(emails[0] | emails[1]) == 600
        own_home.ok("delete_database", databaseId=other["databaseId"])
    finally:
        key.write_text(text)


def test_tools_that_could_show_a_value_are_refused(own_home):
    with own_home.mcp() as agent:
        for tool, more in [("run_sql", {"sql": "TABLE users"}), ("slow_queries", {}),
                           ("explain_query", {"sql": "TABLE users"}),
                           ("execute_write", {"sql": "DELETE FROM seats"})]:
            error = agent.error(tool, source="prod", **more)
            assert error["code"] == "source_masked" and "clone_database" in error["hint"]
        for tool, more in [("describe_schema", {}), ("describe_table", {"table": "users"}),
                           ("list_tables", {}), ("schema_digest", {}), ("list_databases", {}),
                           ("table_bloat", {}), ("index_suggestions", {})]:
            assert WORD not in json.dumps(agent.ok(tool, source="prod", **more))
        assert agent.ok("list_profiles")["sourceDetails"][0]["masked"]


def test_the_workers_refuse_whatever_the_front_sends(own_home):
    write = {"source": "prod", "sql": "DELETE FROM seats"}
    for request in [{"verb": "run_sql", "source": "prod", "body": {"sql": "TABLE users"}},
                    {"verb": "plan_write", "source": "prod", "body": write},
                    {"verb": "propose_write", "body": {**write, "estimateNote": "none"}}]:
        envelope = own_home.envelope(stdin=json.dumps(request),
                                     executable=BUILD / "tests/unit/raw_front")
        assert envelope["errors"][0]["code"] == "source_masked"


def test_a_wrong_mask_fails_before_anything_is_copied(own_home, home, prod):
    cases = WRONG_SETTINGS + [({"mask": mask}, said) for mask, said in WRONG_RULES]
    configure_sources(home, {"plain": prod, **{f"s{i}": {"url": prod, **settings}
                                               for i, (settings, _) in enumerate(cases)}})
    with own_home.mcp(env={"PGSANDBOX_CONFIG": home.env["PGSANDBOX_CONFIG"]}) as agent:
        before = len(agent.ok("list_databases")["databases"])
        for i, (_, said) in enumerate(cases):
            error = agent.error("clone_database", source=f"s{i}", dryRun=0 < i < len(cases) - 1)
            assert error["code"] == "invalid_config" and said in error["message"]
        assert said in agent.error("clone_database", source=f"s{i}", schemaOnly=True)["message"]
        assert len(agent.ok("list_databases")["databases"]) == before
        assert agent.error("run_sql", source="s0", sql="SELECT 1")["code"] == "invalid_config"
        assert len(agent.call("list_profiles")["warnings"]) == len(WRONG_SETTINGS)
        assert agent.ok("run_sql", source="plain", sql="SELECT 1 AS n")["rows"] == [{"n": 1}]
        assert agent.error("clone_database", source="plain",
                           dryRun=True)["code"] == "invalid_arguments"


def test_what_is_kept_when_rules_keys_and_lists_meet(home, new_source):
    url = new_source("""
        CREATE SCHEMA other;
        CREATE TABLE a (k text PRIMARY KEY, v text, n int, path jsonpath NOT NULL, UNIQUE (k, n));
        CREATE TABLE other.a (k text, v text);
        CREATE TABLE schema_migrations (version text);
        CREATE TABLE other.schema_migrations (version text);
        CREATE TABLE b (bound text REFERENCES a, loose text, n int);
        CREATE TYPE ids AS RANGE (subtype = uuid);
        CREATE TABLE days (id int UNIQUE, day date UNIQUE, language regconfig NOT NULL,
                           ids ids NOT NULL, waits interval[] NOT NULL);
        CREATE TABLE salaries (amount int, born date REFERENCES days (day),
                               gender int REFERENCES days (id));
        CREATE TABLE lists (
            yes text CHECK (yes = 'a' OR yes = 'it''s'), "Yes" char(1) CHECK ("Yes" IN ('a', 'b')),
            negated text CHECK (NOT negated = 'a'), other text CHECK (other NOT IN ('a', 'b')),
            cut text CHECK (cut::varchar(1) IN ('a', 'b')), nul text CHECK (nul IN ('a', NULL)),
            nuls text CHECK (nuls = ANY ('{a,NULL}')), either text CHECK (either = 'a' OR true),
            late text);
        ALTER TABLE lists ADD CHECK (late IN ('a', 'b')) NOT VALID""")

    def plan(mask, **more):
        configure_sources(home, {"prod": {"url": url, "mask": mask}})
        return home.call("clone_database", source="prod", dryRun=True, **more)

    def kept(mask):
        return {name.removeprefix("public.")
                for name in plan(mask, excludeTableData=["a"])["result"]["kept"]}

    usual = {"a.n", "b.n", "lists.yes", "lists.Yes", "days.id", "days.language", "days.ids",
             "days.waits", "salaries.gender"}
    assert kept({}) == usual
    (warning,) = plan({}, excludeTableData=["a"])["warnings"]
    assert 'Add "*.schema_migrations.*" to keep' in warning
    assert plan({"keep": ["*.schema_migrations.*", "a.path"]})["warnings"] == []
    assert "no replacement for public.a.path" in plan({})["errors"][0]["message"]
    assert "public and other" in plan({"keep": ["a.v"]})["errors"][0]["message"]
    assert kept({"keep": ["*.a.k"]}) == usual | {"a.k", "other.a.k", "b.bound"}
    assert kept({"keep": ["other.a.*", "*.loose", "b.n"],
                 "columns": {"*.v": "text", "b.*": "auto"}}) == usual | {"other.a.k"}
    query(url, "ALTER TABLE b ADD FOREIGN KEY (loose, n) REFERENCES a (k, n)")
    assert "ties it to public.b.loose" in plan({"keep": ["public.a.k"]})["errors"][0]["message"]
    assert not list(home.path.rglob("postmaster.pid"))


def test_replacements_stay_in_their_partition_or_the_error_quotes_no_original(own_home, home,
                                                                              new_source):
    url = new_source(f"""
        CREATE TABLE days (born date) PARTITION BY RANGE (born);
        CREATE TABLE march PARTITION OF days FOR VALUES FROM ('2000-03-01') TO ('2000-04-01');
        INSERT INTO days SELECT date '2000-03-01' + generate_series(0, 30);
        CREATE TABLE names (name text) PARTITION BY RANGE (name);
        CREATE TABLE few PARTITION OF names FOR VALUES FROM ('zqxpl') TO ('zqxpm');
        INSERT INTO names VALUES ('{WORD}')""")
    configure_sources(home, {"prod": {"url": url, "mask": {}}})
    with own_home.mcp(env={"PGSANDBOX_CONFIG": home.env["PGSANDBOX_CONFIG"]}) as agent:
        error = agent.error("clone_database", source="prod")
        assert "fits no partition" in error["hint"] and WORD not in json.dumps(error)
        made = agent.ok("clone_database", source="prod", excludeTableData=["names"],
                        includeCredentials=True)
        assert column(made["connectionString"], "SELECT count(DISTINCT born) FROM march") == [31]
        agent.ok("delete_database", databaseId=made["databaseId"])


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_source_that_is_not_unicode(own_home, home, new_source, encoding):
    url = new_source(r"CREATE TABLE t (v varchar(6)); "
                     rf"INSERT INTO t VALUES (convert_from('\x4dfc6c6c6572', '{encoding}'))",
                     f"ENCODING {encoding} TEMPLATE template0")
    configure_sources(home, {"prod": {"url": url, "mask": {}}})
    with own_home.mcp(env={"PGSANDBOX_CONFIG": home.env["PGSANDBOX_CONFIG"]}) as agent:
        made = agent.ok("clone_database", source="prod", includeCredentials=True)
        (value,) = column(made["connectionString"], "TABLE t")
        agent.ok("delete_database", databaseId=made["databaseId"])
    assert re.fullmatch("[A-Z][a-z ]{5}", value)
