"""describe_schema, list_tables, describe_table and explain_query."""
import json

import pytest

from cases.schema import check_row_estimates

SHOP = """
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL DEFAULT 'x',
                    twice int GENERATED ALWAYS AS (id * 2) STORED);
COMMENT ON TABLE users IS 'People';
CREATE TABLE orders (id int, buyer int REFERENCES users ON DELETE CASCADE);
CREATE INDEX by_buyer ON orders (buyer);
CREATE VIEW names AS SELECT name FROM users;
CREATE MATERIALIZED VIEW totals AS SELECT 1 AS n;
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER watch BEFORE INSERT ON users FOR EACH ROW EXECUTE FUNCTION pass();
CREATE POLICY mine ON users USING (id > 0);
CREATE SCHEMA app;
CREATE TABLE app.log (at int) PARTITION BY RANGE (at);
CREATE TABLE app.log_1 PARTITION OF app.log FOR VALUES FROM (0) TO (500);
CREATE TABLE app.log_2 PARTITION OF app.log DEFAULT;
CREATE TABLE app."Items" (); CREATE TABLE "Items" ();
INSERT INTO app.log SELECT generate_series(1, 1000); ANALYZE app.log;
"""


@pytest.fixture(scope="module")
def shop(shared_home):
    """Shared, so tests leave it as it is."""
    with shared_home.mcp() as mcp, mcp.sandbox() as made:
        made.sql(SHOP)
        yield made


def pluck(rows, key):
    return [row[key] for row in rows]


def size(result):
    return len(json.dumps(result, separators=(",", ":"), ensure_ascii=False).encode())


def test_describe_schema(client, shop):
    result = client.ok("describe_schema", databaseId=shop.id)
    users = {"tableSchema": "public", "tableName": "users"}
    assert (result["databaseId"], result["databaseName"]) == (shop.id, shop.name)
    assert result["relationCounts"] == {"tables": 6, "partitionedTables": 1, "views": 1,
                                        "materializedViews": 1, "foreignTables": 0, "other": 0}
    for key, count in result["relationCounts"].items():
        assert len(result.get(key, [])) == count
    assert result["relations"][-1] == {**users, "relationKind": "table"}
    assert "FROM users" in result["views"][0]["definition"]
    plain = {**users, "generatedKind": None, "generationExpression": None, "columnDefault": None}
    assert result["columns"][-3:] == [
        {**plain, "columnName": "id", "dataType": "integer", "isNullable": "NO"},
        {**plain, "columnName": "name", "dataType": "text", "isNullable": "NO",
         "columnDefault": "'x'::text"},
        {**plain, "columnName": "twice", "dataType": "integer", "isNullable": "YES",
         "generatedKind": "s", "generationExpression": "(id * 2)"}]
    assert result["constraints"][0] == {
        "tableSchema": "public", "tableName": "orders", "constraintName": "orders_buyer_fkey",
        "constraintType": "foreign_key", "updateAction": "no_action", "deleteAction": "cascade",
        "definition": "FOREIGN KEY (buyer) REFERENCES users(id) ON DELETE CASCADE"}
    assert result["indexes"][0] == {
        "schemaName": "public", "tableName": "orders", "indexName": "by_buyer",
        "definition": "CREATE INDEX by_buyer ON public.orders USING btree (buyer)"}
    assert result["extensions"] == [{"name": "plpgsql", "version": "1.0"}]
    assert {"public.mood", "public.pass()", "public.users.watch", "public.users.mine",
            "app"} <= set(pluck(result["otherObjects"], "key"))
    assert result["truncated"] is False


@pytest.mark.parametrize("filters, expected", [
    ({"schema": "app"}, ["app.Items", "app.log", "app.log_1", "app.log_2"]),
    ({"table": "Items"}, ["app.Items", "public.Items"]),
    ({"table": "Items", "schema": "app"}, ["app.Items"]),
    ({"table": 'app."Items"'}, ["app.Items"]),
    ({"table": "app.log"}, ["app.log"])])
def test_filters(shop, filters, expected):
    result = shop.ok("describe_schema", **filters)
    assert ["{tableSchema}.{tableName}".format(**row) for row in result["relations"]] == expected
    assert set(pluck(result["columns"], "tableSchema")) <= {"app"}


@pytest.mark.parametrize("budget", [600, 700, 800, 2000])
def test_describe_schema_keeps_its_budget(shop, budget):
    envelope = shop.call("describe_schema", maxBytes=budget)
    result = envelope["result"]
    assert size(result) <= budget and result["truncated"]
    assert len(result["relations"]) + result["omittedRelationCount"] == 9
    assert "schema or table" in envelope["warnings"][0]


def test_list_tables_keeps_its_budget(shop):
    envelope = shop.call("list_tables", maxBytes=600)
    result = envelope["result"]
    assert size(result) <= 600 and result["truncated"] and result["tableCount"] == 7
    assert 0 < len(result["tables"]) < 7 and "maxBytes" in envelope["warnings"][0]


def test_list_tables(client, shop):
    result = client.ok("list_tables", databaseId=shop.id)
    rows = {"{schema}.{name}".format(**row): row for row in result["tables"]}
    assert list(rows) == ["app.Items", "app.log", "public.Items", "public.names",
                          "public.orders", "public.totals", "public.users"]
    assert rows["app.log"] == {
        "schema": "app", "name": "log", "kind": "partitioned_table", "estimatedRows": 1000,
        "comment": None, "partitionCount": 2, "sizeBytes": int(shop.value(
            "SELECT pg_total_relation_size('app.log_1') + pg_total_relation_size('app.log_2')"))}
    assert rows["public.users"]["comment"] == "People"
    assert rows["public.names"]["sizeBytes"] is rows["public.names"]["estimatedRows"] is None
    assert pluck(shop.ok("list_tables", schema="app")["tables"], "name") == ["Items", "log"]


def test_an_unknown_number_of_rows_is_null(shared_home, db):
    check_row_estimates(shared_home, db)


def test_an_empty_schema_is_not_truncated(db):
    result = db.ok("list_tables", schema="public", maxBytes=1)
    assert (result["tables"], result["truncated"]) == ([], False)


def test_describe_table(client, shop):
    result = client.ok("describe_table", databaseId=shop.id, table="users")
    assert [result[key] for key in ("schema", "name", "kind", "comment")] == [
        "public", "users", "table", "People"]
    assert pluck(result["columns"], "name") == ["id", "name", "twice"]
    assert result["columns"][1] == {"name": "name", "type": "text", "notNull": True,
                                    "default": "'x'::text"}
    assert "PRIMARY KEY (id)" in pluck(result["constraints"], "definition")
    assert [pluck(result[key], "name") for key in ("indexes", "triggers", "policies")] == [
        ["users_pkey"], ["watch"], ["mine"]]
    assert result["referencedBy"] == [{
        "schema": "public", "table": "orders", "name": "orders_buyer_fkey",
        "definition": "FOREIGN KEY (buyer) REFERENCES users(id) ON DELETE CASCADE"}]


def test_a_name_in_several_schemas(db):
    db.sql("CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.t (); CREATE TABLE b.t ()")
    assert "a.t, b.t" in db.error("describe_table", table="t")["message"]
    db.sql("CREATE TABLE t ()")
    envelope = db.call("describe_table", table="t")
    assert envelope["result"]["schema"] == "public" and "a.t, b.t" in envelope["warnings"][0]


@pytest.mark.sampled(4)
@pytest.mark.parametrize("tool", ["describe_table", "describe_schema"])
@pytest.mark.parametrize("arguments, hint", [
    ({"table": "Users"}, '"users" in schema "public"'),
    ({"table": "items", "schema": "app"}, '"Items" in schema "app"'),
    ({"table": "items", "schema": "public"}, '"Items" in schema "public"'),
    ({"table": "APP.items"}, '"Items" in schema "app"'),
    ({"table": "users", "schema": "app"}, '"users" in schema "public"'),
    ({"table": "nothing_like_it"}, "list_tables")])
def test_table_hints(shop, tool, arguments, hint):
    error = shop.error(tool, **arguments)
    assert error["code"] == "undefined_table" and hint in error["hint"]


@pytest.mark.parametrize("tool", ["list_tables", "describe_schema"])
def test_schema_hint(shop, tool):
    error = shop.error(tool, schema="App")
    assert error["code"] == "undefined_schema" and '"app"' in error["hint"]


def test_explain(client, shop):
    result = client.ok("explain_query", databaseId=shop.id, params=[1],
                       sql="/* all */ SELECT * FROM app.log WHERE at <> $1; -- done")
    root = result["plan"][0]["Plan"]
    assert "Actual Rows" not in root
    assert result["summary"] == {
        "topNode": "Append", "totalCost": root["Total Cost"], "planRows": root["Plan Rows"],
        "nodeCount": 3, "nodeTypes": ["Append", "Seq Scan"], "relations": ["log_1", "log_2"]}


def test_only_analyze_runs_and_it_rolls_back(db):
    db.sql("CREATE TABLE t (id serial)")
    insert = "INSERT INTO t SELECT FROM generate_series(1, 3) RETURNING id"
    assert "actualRows" not in db.ok("explain_query", sql=insert)["summary"]
    assert db.value("SELECT is_called FROM t_id_seq") is False
    assert db.ok("explain_query", sql=insert, analyze=True)["summary"]["actualRows"] == 3
    db.ok("explain_query", sql="SELECT 1 AS n INTO made", analyze=True)
    assert db.sql("TABLE t")["rows"] == [] and db.value("SELECT to_regclass('made')") is None


@pytest.mark.parametrize("analyze", [False, True])
@pytest.mark.parametrize("sql, code", [
    ("SELECT 1; SELECT 2", "single_statement_required"),
    ("SELECT 1; COMMIT", "readonly_violation"),
    ("SELECT 1 \\gset", "psql_command_unsupported"),
    ("DROP TABLE orders", "invalid_arguments"),
    ("EXPLAIN SELECT 1", "invalid_arguments"),
    ("ANALYZE SELECT 1", "readonly_violation"),
    ("COMMIT", "readonly_violation"),
    ("-- nothing", "invalid_arguments"),
    ("TABLE missing", "undefined_table")])
def test_explain_refuses(shop, sql, code, analyze):
    assert shop.error("explain_query", sql=sql, analyze=analyze)["code"] == code


def test_explain_points_where_run_sql_does(shop):
    sql = "\n /* é */ SELECT missing"
    assert shop.error("explain_query", sql=sql)["position"] == shop.sql_error(sql)["position"]


def test_analyze_times_out(shop):
    assert shop.error("explain_query", sql="SELECT pg_sleep(600)", analyze=True,
                      timeoutSeconds=1)["code"] == "statement_timeout"


def test_one_wide_table_hides_no_other(db):
    columns = ", ".join(f"c{n} int" for n in range(500))
    db.sql(f"CREATE TABLE a ({columns}); CREATE TABLE b (x int)")
    envelope = db.call("describe_schema", maxBytes=8000)
    assert [row["tableName"] for row in envelope["result"]["tables"]] == ["b"]
    assert "public.a is left out" in envelope["warnings"][1]


def test_a_schema_of_partitions_is_not_called_empty(db):
    db.sql("CREATE SCHEMA z; CREATE TABLE p (n int) PARTITION BY LIST (n);"
           "CREATE TABLE z.p1 PARTITION OF p DEFAULT")
    assert "counted under p" in db.call("list_tables", schema="z")["warnings"][0]


def test_analyze_checks_deferred_constraints(db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t INITIALLY DEFERRED)")
    error = db.error("explain_query", sql="INSERT INTO t VALUES (1, 2)", analyze=True)
    assert error["code"] == "constraint_violation"
