"""check_migration says nothing of what production cannot have, and misses nothing that it can."""
import json

import pytest

from cases.shop import LOCK_2S, check, codes
from support.confinement import checkout, plant
from support.harness import MAJOR, query

START = """CREATE DOMAIN amount AS int; CREATE DOMAIN price AS amount;
CREATE TABLE orders (id serial PRIMARY KEY, total price, note text, memo text);
CREATE TABLE unused (id int PRIMARY KEY, note text);
"""
ORDERS = "ALTER TABLE orders "


@pytest.fixture(scope="module")
def prod(shared_home):
    with shared_home.sandbox() as box:
        box.sql(START +
                "INSERT INTO orders SELECT n, nullif(n - 4, 0) FROM generate_series(1, 9) n")
        yield box.url()


@pytest.fixture(scope="module")
def agent(shared_home, prod):
    with shared_home.mcp(env={"PGSANDBOX_SOURCE_PROD_URL": prod}) as client:
        yield client


@pytest.fixture(scope="module")
def empty(agent):
    with agent.sandbox() as box:
        box.sql(START)
        yield box


@pytest.fixture
def branch(agent, tmp_path):
    def run(*files, settings={}, **inputs):
        plant(tmp_path / "db/1_start.sql", START)
        plant(tmp_path / ".pgsandbox/project.json",
              json.dumps({"migrationPaths": ["db"], "lockTimeout": "2s", **settings}))
        checkout(tmp_path)
        for number, sql in enumerate(files, 2):
            plant(tmp_path / f"db/{number}_step.sql", sql)
        return agent.call("check_migration", repoPath=str(tmp_path), base="HEAD", failOn="never",
                          **inputs)
    return run


@pytest.mark.sampled(1)
@pytest.mark.parametrize("files, expected", [
    ([ORDERS + "ADD tag text DEFAULT 'x'", ORDERS + "RENAME tag TO label", ORDERS + "DROP label"],
     []),
    ([ORDERS + "ADD tag text CONSTRAINT one UNIQUE", ORDERS + "DROP CONSTRAINT one"], []),
    (["CREATE TABLE tags AS SELECT 1 AS id", "ALTER TABLE tags RENAME TO labels",
      "DROP TABLE labels"], []),
    (["CREATE TYPE mood AS ENUM ('ok'); CREATE SEQUENCE s; CREATE FUNCTION f() RETURNS int "
      "LANGUAGE sql AS 'SELECT 1'", "ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'",
      "DROP TYPE mood; DROP SEQUENCE s; DROP FUNCTION f"], []),
    ([ORDERS + "RENAME note TO remark", ORDERS + "DROP remark"],
     [("data_loss", 3), ("breaks_running_code", 2), ("breaks_running_code", 3)]),
    ([ORDERS + "ADD tag text", "UPDATE orders SET tag = 'x'", ORDERS + "ALTER tag SET NOT NULL"],
     [("breaks_running_code", 4)]),
    ([ORDERS + "ADD tag text", ORDERS + "ALTER tag SET NOT NULL"],
     [("depends_on_data", 3), ("breaks_running_code", 3)]),
])
def test_what_an_earlier_file_made_is_not_productions(branch, files, expected):
    result = branch(*files, source="prod")["result"]
    assert [(each["code"], int(each["file"][3])) for each in result["findings"]
            if each["severity"] != "note"] == expected


@pytest.mark.slow
def test_the_repositorys_version_is_chosen(branch):
    error, = branch(ORDERS + "ADD tag text", settings={"postgresVersion": "99"})["errors"]
    assert "The repository asks for Postgres 99" in json.dumps(error)


@pytest.mark.slow
def test_another_version_is_a_warning(branch):
    envelope = branch(ORDERS + "ADD tag text", settings={"postgresVersion": "99"},
                      postgresVersion=str(MAJOR))
    assert json.dumps(envelope["warnings"]).count("the repository asks for 99") == 1


@pytest.mark.sampled(1)
@pytest.mark.parametrize("change, count", [
    ("ADD CHECK (VALUE > 0)", 3), ("SET NOT NULL", 1), ("ADD CHECK (VALUE <> 77777)", 0),
    ("ADD CHECK (VALUE > 0) NOT VALID", 0)])
def test_a_domains_new_constraint_is_counted(empty, prod, change, count):
    result = check(empty, source="prod", sql=LOCK_2S + "ALTER DOMAIN amount " + change)
    found = [each for each in result["findings"] if each["code"] == "depends_on_data"]
    assert [(each["severity"], each["count"], each["statementIndex"], query(prod, each["countSql"]))
            for each in found] == ([("error", count, 2, [(count,)])] if count else [])
    assert "not_counted" not in codes(result["notChecked"])


@pytest.mark.sampled(1)
@pytest.mark.parametrize("sql, source, severity", [
    ("UPDATE orders SET note = memo", None, "warning"),
    ("UPDATE orders SET note = NULL", "prod", "error"),
    ("DROP TABLE unused", None, "error"),
    ("DROP TABLE unused", "prod", "note"),
])
def test_a_loss_of_generated_rows_is_an_error_if_production_would_share_it(
        empty, sql, source, severity):
    result = check(empty, sql=LOCK_2S + sql, **({"source": source} if source else {}))
    loss, = [each for each in result["findings"] if each["code"] == "data_loss"]
    assert loss["severity"] == severity and "sparesMost" not in loss


@pytest.mark.slow
def test_a_trigger_that_fails_on_a_generated_value_is_a_warning(empty):
    result = check(empty, sql=LOCK_2S + """CREATE TABLE log (code int);
        CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN INSERT INTO log VALUES (coalesce(new.note, '?')::int); RETURN new; END $$;
        CREATE TRIGGER log AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION log()""")
    assert [(each["code"], each["severity"], each["generatedRows"])
            for each in result["findings"]] == [("breaks_database_code", "warning", True)]


@pytest.mark.slow
def test_markers_without_their_migrator_cut_nothing(branch):
    result = branch("-- +migrate Up\nDO $$ BEGIN\nCREATE TABLE tags ();\nEND $$;\n")["result"]
    assert (result["verdict"], codes(result["findings"])) == ("pass", ["statement_cut"])


@pytest.mark.slow
def test_a_table_left_empty_is_a_gap_only_in_the_file_that_writes_it(branch):
    result = branch(ORDERS + "ALTER note SET NOT NULL", "UPDATE orders SET memo = NULL")["result"]
    assert [each["file"] for each in result["notChecked"] if each["preventsPass"]] == [
        "db/3_step.sql"]


@pytest.mark.slow
def test_among_very_many_tables_a_command_gets_rows_where_it_works(agent, migration):
    with agent.sandbox() as box:
        box.sql(START + "".join(f"CREATE TABLE spare{n} (id int);" for n in range(200)))
        result = check(box, **migration("command", LOCK_2S + ORDERS + "ALTER note SET NOT NULL;"
                                        "DROP TABLE unused"))
    assert {(each["code"], each["table"]) for each in result["findings"]
            if each.get("generatedRows")} == {("data_loss", "public.unused"),
                                              ("depends_on_data", "public.orders")}


@pytest.mark.slow
def test_a_write_that_meets_no_generated_row_does_not_pass(branch, prod):
    result = branch("CREATE TABLE tags ();\n-- Old\nDELETE FROM public.orders WHERE total = -3;\n"
                    "DELETE FROM unused WHERE id = -3", source="prod")["result"]
    assert [(each["code"], each["severity"], each["line"], query(prod, each["countSql"]))
            for each in result["findings"]] == [("depends_on_data", "warning", 3, [(1,)]),
                                                ("depends_on_data", "note", 4, [(0,)])]


@pytest.mark.slow
def test_an_update_that_meets_no_generated_row_passes_only_by_an_index(empty):
    for where, expected in [("memo = 'old'", ["depends_on_data"]), ("id = -3", ["no_change"])]:
        result = check(empty, sql="UPDATE orders SET note = NULL WHERE " + where)
        assert codes(result["findings"]) == expected


@pytest.mark.slow
@pytest.mark.parametrize("sql, counts", [
    ("ALTER SEQUENCE orders_id_seq RESTART WITH 5", [5]),
    ("SELECT setval('orders_id_seq', 5)", [4]),
    ("ALTER SEQUENCE orders_id_seq RESTART WITH 10", []),
    ("SELECT setval('orders_id_seq', coalesce(max(id), 2)) FROM orders", []),
])
def test_a_sequence_is_compared_with_productions_values(empty, sql, counts):
    result = check(empty, source="prod", fill=False, sql=sql)
    assert [(each["code"], each["count"]) for each in result["findings"]] == [
        ("sequence_behind", count) for count in counts]


@pytest.mark.slow
def test_a_label_that_cannot_be_dropped_is_a_warning(agent):
    up = "ALTER TYPE mood ADD VALUE IF NOT EXISTS 'so-so' BEFORE 'ok'"
    with agent.sandbox() as box:
        box.sql("CREATE TYPE mood AS ENUM ('bad', 'ok')")
        for down, severity in [("SELECT", "warning"), ("CREATE SCHEMA IF NOT EXISTS x", "error"),
                               ("ALTER TYPE mood RENAME VALUE 'bad' TO 'poor'", "error")]:
            assert [each["severity"] for each in check(box, sql=up, downSql=down)["findings"]
                    if each["code"] == "rollback_schema_drift"] == [severity]
