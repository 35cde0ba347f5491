"""check_migration tries the application's own queries, from a source or from appCommand."""
import json

import psycopg2
import pytest

from support.confinement import checkout, git, plant
from support.harness import BIN_DIR, MAJOR, query
from support.marker import MARKER

SECRET, SECRET_NUMBER = "hunter2", "86753091"
WAIT = "SET lock_timeout = '5s'; "
SCHEMA = """
CREATE TABLE users (id int PRIMARY KEY, email varchar(80) UNIQUE, name text, age int,
                    joined timestamptz, legacy text, unused text);
INSERT INTO users (id, email) VALUES (1, 'a'), (2, 'b');
CREATE SCHEMA shop;
CREATE TABLE shop.orders (id int, total int);
INSERT INTO shop.orders VALUES (1, NULL), (2, NULL);
"""
# Once the server has normalized them, several of these do not prepare as they are.
APPLICATION = [f"SELECT name{', id' * n} FROM users WHERE id = 1" for n in range(40)] + [
    f"SELECT /* {SECRET} */ age FROM users WHERE joined > now() - interval '1 day' -- {SECRET}",
    "SELECT date_trunc('day', joined), extract(year FROM max(joined)), count(1), concat('a', 1) "
    "FROM users WHERE joined < timestamp with time zone '2020-01-01' "
    "GROUP BY date_trunc('day', joined) ORDER BY 1",
    "INSERT INTO users (id, email) VALUES (1, 'a') ON CONFLICT (email) DO NOTHING",
    "SELECT * FROM orders",
    f"DECLARE c CURSOR FOR SELECT 1 FROM users WHERE email = '{SECRET}' AND age = {SECRET_NUMBER}",
    "UPDATE users SET legacy = NULL",  # an earlier migration's
    "CREATE TEMP TABLE scratch (a int)", "SELECT a FROM scratch",
    f"SET app.token = '{SECRET}'",
]


@pytest.fixture
def check(db, new_source, source_server, shared_home, tmp_path):
    """Checks SQL against `db`, with a source on which APPLICATION has run."""
    url = new_source(SCHEMA + "CREATE EXTENSION pg_stat_statements; "
                     "GRANT USAGE ON SCHEMA shop TO reader; "
                     "GRANT ALL ON users, shop.orders TO reader")
    name = url.rpartition("/")[2].partition("?")[0]
    query(url, f"ALTER ROLE reader IN DATABASE {name} SET search_path = shop, public")
    query(url, "SELECT pg_stat_statements_reset(0, oid, 0) FROM pg_database "
               "WHERE datname = current_database()")
    reader = source_server.url("reader", MARKER, name)
    with psycopg2.connect(reader) as conn, conn.cursor() as cursor:
        for sql in APPLICATION + APPLICATION[1:2] * 6:
            cursor.execute(sql)
    conn.close()
    db.sql(SCHEMA)
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"sources": {"prod": {"url": reader, "mask": {}}}}))
    with shared_home.mcp(env={"PGSANDBOX_CONFIG": config}) as agent:
        def run(sql):
            envelope = agent.call("check_migration", databaseId=db.id, sql=WAIT + sql,
                                  source="prod")
            assert SECRET not in json.dumps(envelope) and SECRET_NUMBER not in json.dumps(envelope)
            return envelope["result"]
        yield run


def broken(result):
    return {each.get("column"): each for each in result["findings"]
            if each["code"] == "breaks_query"}


def untried(result):
    return [each for each in result["notChecked"] if each["code"] == "untried_queries"]


def test_a_sources_queries(check):
    result = check(
        "ALTER TABLE users RENAME name TO full_name; ALTER TABLE users DROP joined; "
        "ALTER TABLE users DROP legacy; ALTER TABLE users DROP CONSTRAINT users_email_key; "
        "ALTER TABLE shop.orders ALTER total TYPE bigint; ALTER TABLE users DROP unused; "
        "ALTER TABLE users RENAME email TO address")
    found = broken(result)
    assert {column: (each["severity"], each["statementIndex"], each["brokenCount"], each["calls"])
            for column, each in found.items()} == {
        "name": ("error", 2, 40, 46), "joined": ("error", 3, 2, 2), "legacy": ("warning", 4, 1, 1),
        "total": ("error", 6, 1, 1), "email": ("error", 8, 2, 2)}
    assert found["name"]["broken"][0] == {
        "sql": "SELECT name, id FROM users WHERE id = $1", "calls": 7, "sqlstate": "42703",
        "error": 'column "name" does not exist'}
    assert "was integer, and is now bigint" in found["total"]["message"]
    assert any("DECLARE" in each["sql"] for each in found["email"]["broken"])
    (gap,) = untried(result)
    assert "1 did not prepare" in gap["message"] and "pg_read_all_stats" in gap["message"]
    assert gap["preventsPass"] and result["appQueries"]["tried"] >= 46

    result = check("ALTER TABLE users DROP CONSTRAINT users_email_key")
    (finding,) = broken(result).values()
    assert finding["table"] == "public.users" and "ON CONFLICT" in finding["message"]

    safe = ("ALTER TABLE shop.orders ADD note text; ALTER TABLE users ALTER email TYPE text; "
            "ALTER TABLE users RENAME name TO full_name; " + found["name"]["saferWay"])
    assert not broken(check(safe))


def test_a_source_without_statistics(db, new_source, source_server, shared_home, tmp_path):
    name = new_source("CREATE TABLE t ()").rpartition("/")[2].partition("?")[0]
    config = tmp_path / "config.json"
    config.write_text(json.dumps(
        {"sources": {"prod": {"url": source_server.url("reader", MARKER, name)}}}))
    result = shared_home.envelope("check-migration", "--database-id", db.id, "--source", "prod",
                                  "--sql", "CREATE TABLE t ()",
                                  env={"PGSANDBOX_CONFIG": config})["result"]
    (gap,) = untried(result)
    assert "does not have the extension" in gap["message"] and result["verdict"] == "pass"


def test_a_commands_queries(db, tmp_path):
    db.sql(SCHEMA)
    (tmp_path / "suite.sql").write_text(
        "".join(f"SELECT {'id, ' * n} age FROM users;\n" for n in range(60)) +
        "SELECT name FROM users WHERE id = 1; SELECT name FROM users WHERE id = 2;\n"
        "DELETE FROM users; COPY users TO stdout;\n")
    suite = [str(BIN_DIR / "psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-f", "suite.sql"]

    def check(sql, command):
        return db.ok("check_migration", sql=WAIT + sql, repoPath=str(tmp_path), failOn="never",
                     appCommand=command)

    result = check("ALTER TABLE users DROP age, DROP name, DROP email", suite)
    assert {column: (each["brokenCount"], each["calls"]) for column, each in broken(result).items()
            } == {"age": (60, 60), "name": (1, 2)}
    assert result["appQueries"] == {"tried": 62, "untried": 1}
    # What the command deleted is still there to be lost: it had a copy of its own.
    assert [each["count"] for each in result["findings"] if each["code"] == "data_loss"] == [2]

    result = check("ALTER TABLE users ADD bio text", suite + ["-c", "SELECT absent"])
    assert result["verdict"] == "warn" and "absent" in result["appCommand"]["stderr"]
    assert "exited with 1" in untried(result)[0]["message"]
    error = db.error("check_migration", sql="SELECT 1", appCommand=suite)
    assert error["code"] == "invalid_arguments"


@pytest.mark.slow
def test_the_command_runs_in_the_bases_tree(shared_home, tmp_path):
    plant(tmp_path / ".pgsandbox/project.json", json.dumps({"migrationPaths": ["db"]}))
    plant(tmp_path / "db/1.sql", SCHEMA)
    plant(tmp_path / "suite.sql", "SELECT age FROM users")
    checkout(tmp_path)
    git(tmp_path, "switch", "-c", "work")
    plant(tmp_path / "db/2.sql", WAIT + "ALTER TABLE users RENAME age TO years")
    plant(tmp_path / "suite.sql", "SELECT years FROM users")
    suite = json.dumps([str(BIN_DIR / "psql"), "-Xf", "suite.sql"])
    result = shared_home.envelope("check-migration", "--base", "main", "--app-command", suite,
                                  cwd=tmp_path)["result"]
    assert [(each["file"], each["line"]) for each in broken(result).values()] == [("db/2.sql", 1)]


def test_no_trigger_is_fired_where_it_could_act_outside(mcp):
    with mcp.sandbox(superuser=True) as box:
        box.sql("""CREATE EXTENSION dblink; CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2);
            CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql
                AS $$ BEGIN EXECUTE 'SELECT id FROM t'; RETURN NULL; END $$;
            CREATE TRIGGER f AFTER UPDATE ON t EXECUTE FUNCTION f()""")
        result = box.ok("check_migration", sql=WAIT + "ALTER TABLE t RENAME id TO key")
    assert [each["code"] for each in result["findings"]] == ["breaks_running_code"]
    (gap,) = [each for each in result["notChecked"] if each["code"] == "untried_code"]
    assert "dblink" in gap["message"]


def test_findings_show_the_difference_and_mend_a_view(db):
    db.sql("CREATE TABLE notes (id int); INSERT INTO notes VALUES (1), (2); "
           "ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON notes USING (id = 1)")
    view = "CREATE VIEW every AS TABLE notes; "
    sql = WAIT + view + "ALTER POLICY p ON notes USING (true)"
    drift, bypass = db.call("check_migration", sql=sql,
                            downSql="DROP VIEW every")["result"]["findings"]
    assert drift["difference"].splitlines() == ["- policy public.notes.p, using: id = 1",
                                                "+ policy public.notes.p, using: true"]
    if MAJOR >= 15:
        assert db.ok("check_migration", sql=view + bypass["saferWay"])["findings"] == []
    else:
        assert bypass["saferWay"] is None
