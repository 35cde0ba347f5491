"""generate_rows."""
import json
import re

import psycopg2
import pytest

from cases import generate as cases
from support.harness import MAJOR, on_terminal, query, wait_until

pytestmark = pytest.mark.halved


def counts(result):
    return {entry["table"].removeprefix("public."): entry["inserted"] for entry in result["tables"]}


def fill(db, **arguments):
    result = db.ok("generate_rows", **arguments)
    assert result["unfilled"] == [], str(result["unfilled"])
    return counts(result)


def schema(db):
    return db.ok("schema_digest")["checksum"]


def test_every_type_gets_values(db):
    types = cases.TYPES + (cases.MULTIRANGES if MAJOR >= 14 else [])
    columns = ", ".join(f"c{n} {name} NOT NULL, a{n} {name}[] NOT NULL"
                        for n, name in enumerate(types))
    keys = ", ".join(f"c{n} {name} NOT NULL UNIQUE" for n, name in enumerate(cases.UNIQUE_TYPES))
    db.sql(f"{cases.OWN_TYPES} CREATE TABLE every ({columns}); CREATE TABLE keys ({keys})")
    assert fill(db, rows=200) == {"every": 200, "keys": 200}
    assert db.value(f"SELECT count(DISTINCT a{types.index('code')}) > 150 FROM every")


def test_every_constraint_holds_also_beside_earlier_rows(db):
    db.sql(cases.CONSTRAINTS)
    before, url = schema(db), db.url()
    tables = [name for name, in query(url, """
        SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'p') AND NOT relispartition
        AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')""")]
    for total in (60, 120):
        assert list(fill(db, rows=60).values()) == [60] * len(tables)
        for name in set(tables) - {"animals"}:
            assert query(url, f"SELECT count(*) FROM {name}") == [(total,)], name
    assert schema(db) == before
    for varied in ("count(DISTINCT state) = 3 FROM jobs",
                   "count(user_id) > 0 AND count(tenant_id) > 0 FROM jobs",
                   "count(boss_id) > 10 AND bool_and(boss_id < id) FROM users",
                   "count(parent_id) > 60 AND bool_and(parent_id < id) FROM topics",
                   "count(parent_id) > 60 AND bool_and(parent_id < id) FROM replies",
                   "min(id) = 1000 AND max(id) = 2190 FROM users",
                   "count(DISTINCT deputy_id) > 10 FROM stores",
                   "count(DISTINCT tableoid) = 2 AND bool_and(updated_at > created_at) FROM events",
                   "count(DISTINCT net) > 50 FROM invoices"):
        assert query(url, f"SELECT {varied}") == [(True,)], varied


def test_values_look_right_and_follow_the_seed(db):
    db.sql(cases.SHOP)
    url = db.url()

    def generated(seed):
        query(url, "TRUNCATE customers, notes CASCADE")
        fill(db, rows=300, seed=seed)
        return [query(url, f"SELECT * FROM {name} ORDER BY 1") for name in ("customers", "orders")]

    first, other = generated(1), generated(2)
    assert generated(1) == first and other[0] != first[0] and other[1] != first[1]
    customers, orders = first
    for _, email, name, phone, created_at, updated_at in customers:
        assert re.fullmatch("[A-Z][a-z]+ [A-Z][a-z]+", name)
        assert re.fullmatch(rf"{name.lower().replace(' ', '.')}\d+@example\.com", email)
        assert phone is None or re.fullmatch(r"\+\d{11}", phone)
        assert created_at < updated_at
    assert 10 < sum(row[3] is None for row in customers) < 90
    assert all(row[1][14] == "4" and str(row[3]).endswith(".99") for row in orders)
    parents = [row[2] for row in orders]
    assert max(map(parents.count, parents)) >= 10 and len(set(parents)) > 100
    assert query(url, "SELECT reltuples, (SELECT count(*) FROM pg_stats WHERE tablename = relname) "
                      "FROM pg_class WHERE relname = 'orders'") == [(300, 5)]
    assert query(url, "SELECT nextval('customers_id_seq'), nextval('orders_id_seq')") == [
        (301, 301)]
    fill(db, tables={"orders": 50})
    assert query(url, """
        SELECT bool_and(c.created_at < o.created_at), bool_and(o.created_at < r.created_at)
        FROM customers c JOIN orders o ON customer_id = c.id LEFT JOIN receipts r ON order_id = o.id
        """) == [(True, True)]


def test_old_and_domain_sequences_move_and_replies_follow_their_posts(db):
    db.sql("""CREATE SEQUENCE "Old"; CREATE SEQUENCE serials;
        CREATE DOMAIN serial_number AS int DEFAULT nextval('serials');
        CREATE TABLE posts (id uuid PRIMARY KEY, parent_id uuid REFERENCES posts, n serial_number,
            old int DEFAULT nextval('public."Old"'::text), created_at timestamptz NOT NULL);
        CREATE TABLE animals (id serial PRIMARY KEY); CREATE TABLE cats () INHERITS (animals)""")
    fill(db)
    # Tables that share a sequence share no value.
    assert query(db.url(), "SELECT count(DISTINCT id), nextval('animals_id_seq') FROM animals") \
        == [(200, 201)]
    assert query(db.url(), """
        SELECT nextval('"Old"'), nextval('serials'), bool_and(p.created_at < r.created_at)
        FROM posts p JOIN posts r ON r.parent_id = p.id""") == [(101, 101, True)]


def test_tables_brings_in_parents_and_leaves_the_rest_alone(db, shared_home):
    db.sql(cases.SHOP + """
        CREATE TABLE schema_migrations (version text);
        CREATE TABLE migrations (id serial, migration text, batch int);
        CREATE TABLE topics (id serial PRIMARY KEY, parent_id int REFERENCES topics);
        INSERT INTO topics VALUES (7, NULL), (9, NULL);
        CREATE SCHEMA a; CREATE TABLE a.twin (); CREATE SCHEMA b; CREATE TABLE b.twin ()""")
    assert fill(db, rows=5, tables={"receipts": 40, "a.twin": None}) == {
        "a.twin": 5, "customers": 5, "orders": 40, "receipts": 40}
    status, shown = on_terminal(shared_home, "generate-rows", "--database-id", db.id,
                                "--table", "orders=3")
    assert status == 0 and re.search(r"\npublic.orders +3\n+Rows added: 3, in 1 table\.", shown)
    assert set(fill(db, rows=20)) == {"a.twin", "b.twin", "customers", "orders", "receipts",
                                      "notes", "topics"}
    assert query(db.url(), "SELECT * FROM topics WHERE id < 10") == [(7, None), (9, None)]
    for arguments, code, text in (
            ({"tables": {"order": 1}}, "undefined_table", "nearest is orders"),
            ({"tables": {"twin": 1}}, "invalid_arguments", "a.twin"),
            ({"tables": {"orders": 1, "public.orders": 2}}, "invalid_arguments", "twice"),
            ({"tables": {"orders": -1}}, "invalid_arguments", "whole number"),
            ({"tables": {"orders": [1]}}, "invalid_arguments", "whole number"),
            ({"tables": {"schema_migrations": 1}}, "invalid_arguments", "a migrator"),
            ({"rows": 10 ** 9}, "invalid_arguments", "at most"),
            ({"scale": 0.5}, "invalid_arguments", "needs like"),
            ({"like": "x", "scale": "nan"}, "invalid_arguments", "above 0"),
            ({"like": "x"}, "unknown_source", "x")):
        error = db.error("generate_rows", **arguments)
        assert error["code"] == code and text in error["message"] + error["hint"], error


def test_a_table_that_cannot_be_filled_stops_only_its_dependants(db):
    db.sql(cases.UNFILLABLE)
    before = schema(db)
    result = db.ok("generate_rows", rows=36)
    assert counts(result) == {"optional": 36, "flags": 2, "flagged": 36, "sides": 6, "throws": 36,
                              "egg": 36, "hen": 36}
    assert {entry["table"][7:]: entry["constraint"] for entry in result["unfilled"]} == {
        "never": "impossible", "child": "needs_never", "flags": "flags_pkey", "bare": None,
        "ying": "needs_yang", "yang": "hopeless", "sides": "sides_pkey"}
    reasons = {entry["table"][7:]: entry["reason"] for entry in result["unfilled"]}
    assert "public.never" in reasons["child"] and "only 2 of 36" in reasons["flags"]
    assert reasons["ying"] == "its parent public.yang has no rows"
    assert db.value("SELECT count(*) FROM ying") == "0" and schema(db) == before


def test_triggers_do_not_fire_and_a_cancelled_call_leaves_nothing(db, mcp):
    db.sql(cases.SHOP + cases.HOOKS + """
        CREATE FUNCTION wait() RETURNS bool LANGUAGE sql
            AS 'SELECT pg_advisory_xact_lock(1); SELECT true';
        CREATE TABLE zzz (n int NOT NULL CHECK (wait() AND n > 0))""")
    before, url = schema(db), db.url()
    holder = psycopg2.connect(url)
    holder.cursor().execute("SELECT pg_advisory_lock(1)")
    call = mcp.begin("generate_rows", databaseId=db.id)
    waiting = "SELECT pid FROM pg_locks WHERE NOT granted AND database = " \
              "(SELECT oid FROM pg_database WHERE datname = current_database())"
    wait_until(lambda: query(url, waiting), "the last table is being filled")
    mcp.cancel(call)
    wait_until(lambda: not query(url, waiting), "the call has stopped")
    holder.close()
    assert query(url, "SELECT (SELECT count(*) FROM orders), (SELECT is_called FROM orders_id_seq),"
                      " (SELECT is_called FROM customers_id_seq)") == [(0, False, False)]
    assert schema(db) == before
    assert fill(db, rows=9) == dict.fromkeys(
        ["customers", "logs", "notes", "orders", "receipts", "zzz"], 9)
    assert schema(db) == before and db.value("SELECT count(*) FROM notes") == "9"
    assert db.value("SELECT count(n) FROM logs_rest") == "0"
    for table in ("customers", "logs"):
        assert "fired" in db.sql_error(f"INSERT INTO {table} DEFAULT VALUES")["message"]


def test_like_follows_even_a_masked_source_and_takes_no_value(db, server, shared_home, tmp_path):
    tables = """CREATE TABLE shops (id serial PRIMARY KEY, name text NOT NULL);
        CREATE TABLE sales (id serial PRIMARY KEY, shop_id int NOT NULL REFERENCES shops,
                            city text, code int, day date, note text);
        CREATE TABLE unused (n int);"""
    source = server.new_admin(powers="")
    query(source, tables + """
        INSERT INTO shops SELECT n, 'planted ' || n FROM generate_series(1, 400) n;
        INSERT INTO sales SELECT n, 1 + n % 100, 'planted ' || n % 7, n % 5000,
            date '2020-01-01' + n % 30, CASE WHEN n % 4 = 0 THEN 'planted ' || n END
        FROM generate_series(1, 10000) n; ANALYZE""")
    db.sql(tables + "CREATE TABLE new (n int)")
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"sources": {"prod": {"url": source, "mask": {}}}}))
    with shared_home.mcp(env={"PGSANDBOX_CONFIG": config}) as agent:
        envelope = agent.call("generate_rows", databaseId=db.id, like="prod", scale=0.5, rows=3)
        assert counts(envelope["result"]) == {"new": 3, "sales": 5000, "shops": 200}
        assert "public.new" in envelope["warnings"][0]
    (found,) = query(db.url(), """
        SELECT count(DISTINCT shop_id), count(DISTINCT city), count(city), count(DISTINCT code),
               count(DISTINCT day), count(note), count(DISTINCT note),
               count(*) FILTER (WHERE sales::text LIKE '%planted%') FROM sales""")
    assert found == pytest.approx((50, 7, 5000, 2500, 30, 1250, 1250, 0), rel=0.08)


@pytest.mark.slow
def test_a_superusers_event_triggers_do_not_fire(mcp):
    with mcp.sandbox(superuser=True) as db:
        db.sql(cases.SHOP + cases.HOOKS + """
            CREATE FUNCTION no_ddl() RETURNS event_trigger LANGUAGE plpgsql
                AS $$ BEGIN RAISE 'fired'; END $$;
            CREATE EVENT TRIGGER no_ddl ON ddl_command_start EXECUTE FUNCTION no_ddl()""")
        assert fill(db, rows=5)["customers"] == 5
        assert "fired" in db.sql_error("CREATE TABLE t ()")["message"]
