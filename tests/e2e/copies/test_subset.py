"""clone_database with subset: which rows come, and that the copy is whole in every other way."""
import contextlib
import json
import random

import psycopg2
import pytest

from cases.copy import EVERY_KIND_ROWS, clone, contents, skipped
from cases.schema import EVERY_KIND
from support.harness import Sandbox, Server, query, wait_until

pytestmark = pytest.mark.halved

SHOP = """
CREATE EXTENSION citext;
CREATE TYPE tier AS ENUM ('gold', 'tin', 'lead');
CREATE TABLE countries (id int PRIMARY KEY, code citext UNIQUE);
CREATE TABLE "Customer" (id serial PRIMARY KEY, country citext REFERENCES countries (code),
                         invited_by int REFERENCES "Customer", last_order bigint, tier tier);
CREATE TABLE products (id int PRIMARY KEY, sku varchar(9) COLLATE "C" UNIQUE);
CREATE TABLE reviews (id int, product int REFERENCES products);
CREATE TABLE orders (id bigint PRIMARY KEY, customer smallint REFERENCES "Customer")
    PARTITION BY RANGE (id);
CREATE TABLE old_orders (customer smallint, id bigint NOT NULL);
ALTER TABLE orders ATTACH PARTITION old_orders FOR VALUES FROM (0) TO (20);
CREATE TABLE new_orders PARTITION OF orders DEFAULT PARTITION BY HASH (id);
CREATE TABLE new_orders_0 PARTITION OF new_orders FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE new_orders_1 PARTITION OF new_orders FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE lines (id int, "order" bigint REFERENCES orders, place int,
                    sku text COLLATE "POSIX" REFERENCES products (sku), UNIQUE ("order", place));
CREATE SCHEMA "odd ""one"" ";
CREATE TABLE "odd ""one"" "."re;funds" (id int, place int, "order" bigint,
    FOREIGN KEY (place, "order") REFERENCES lines (place, "order"));
CREATE TABLE notes (id int, customer int REFERENCES "Customer");
CREATE TABLE old_notes () INHERITS (notes);
CREATE TABLE perks (id int, tier tier, customer int REFERENCES "Customer") PARTITION BY HASH (tier);
CREATE TABLE perks_0 PARTITION OF perks FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE perks_1 PARTITION OF perks FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE events (id int PRIMARY KEY);
CREATE TABLE flags (id int, event int REFERENCES events);
CREATE TABLE log AS SELECT generate_series(1, 10001) AS id;
CREATE TABLE words AS SELECT generate_series(1, 10000) AS id;

INSERT INTO countries VALUES (1, 'se'), (2, 'fi'), (3, 'no');
INSERT INTO "Customer" (country, invited_by) VALUES ('FI', NULL), ('SE', 1), (NULL, 2), ('no', 1);
INSERT INTO products VALUES (1, 'a'), (2, 'b'), (3, 'c');
INSERT INTO reviews VALUES (1, 1);
INSERT INTO orders VALUES (10, 1), (11, 2), (12, 4), (20, 2), (21, 3), (22, 1), (23, 4);
UPDATE "Customer" SET last_order = 22 WHERE id = 1;
UPDATE "Customer" SET last_order = 20 WHERE id = 2;
ALTER TABLE "Customer" ADD FOREIGN KEY (last_order) REFERENCES orders;
INSERT INTO lines VALUES (1, 11, 1, 'a'), (2, 21, 2, 'b'), (3, 22, 1, 'c'), (4, 12, 2, 'c');
INSERT INTO "odd ""one"" "."re;funds" VALUES (1, 1, 11), (2, 2, 12), (3, 1, 22), (4, NULL, 11);
INSERT INTO notes VALUES (1, 2), (2, 4);
INSERT INTO old_notes VALUES (3, 3), (4, 1);
INSERT INTO perks VALUES (1, 'gold', 2), (2, 'tin', 2), (3, 'lead', 3), (4, 'tin', 1);
INSERT INTO events SELECT generate_series(1, 10001);
INSERT INTO flags VALUES (1, 77), (2, NULL);
CREATE MATERIALIZED VIEW sold AS SELECT count(*) FROM lines;
"""
REFUNDS = '"odd ""one"" "."re;funds"'
# Customer 2 has invited 3. Customer 1 and its last order come only as parents.
OF_CUSTOMER_2 = {
    'public."Customer"': ("named", [1, 2, 3]), "public.countries": ("linked", [1, 2]),
    "public.products": ("linked", [1, 2]), "public.reviews": ("linked", []),
    "public.orders": ("linked", [11, 20, 21, 22]), "public.lines": ("linked", [1, 2]),
    REFUNDS: ("linked", [1]), "public.notes": ("linked", [1]), "public.old_notes": ("linked", [3]),
    "public.perks": ("linked", [1, 2, 3]), "public.flags": ("small", [1, 2]),
    "public.events": ("large", [77]), "public.log": ("large", []),
    "public.words": ("small", list(range(1, 10001)))}
KEYS = ("SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint "
        "WHERE contype = 'f' AND convalidated AND conparentid = 0 ORDER BY 1, 2")


def ids(url, tables):
    """Each table's ids. Partitions count, and tables that only inherit do not."""
    found = query(url, " UNION ALL ".join(
        f"SELECT {number}, ARRAY(SELECT id::int FROM {table} t, pg_class c WHERE c.oid = "
        f"t.tableoid AND (c.relispartition OR c.oid = $${table}$$::regclass) ORDER BY 1)"
        for number, table in enumerate(tables)))
    return {table: dict(found)[number] for number, table in enumerate(tables)}


def counts(db):
    return {each["table"]: (each["reason"], each["rows"]) for each in db.created["tables"]}


def check_customer_2(db, url):
    assert ids(db.url(), OF_CUSTOMER_2) == {name: rows for name, (_, rows) in OF_CUSTOMER_2.items()}
    assert counts(db) == {name: (why, len(rows)) for name, (why, rows) in OF_CUSTOMER_2.items()}
    assert query(db.url(), KEYS) == query(url, KEYS)
    assert query(db.url(), """SELECT count, nextval('"Customer_id_seq"') FROM sold""") == [(2, 5)]


def as_owner(server, url):
    """A URL of a role that is no superuser, and may read all of that database."""
    server.sql("DO $$ BEGIN CREATE ROLE subsetter LOGIN BYPASSRLS PASSWORD 'secret'; "
               "EXCEPTION WHEN duplicate_object THEN END $$")
    query(url, """DO $$ DECLARE s regnamespace; BEGIN
        FOR s IN SELECT oid FROM pg_namespace WHERE nspname !~ '^(pg_|information_)' LOOP
            EXECUTE format('GRANT USAGE ON SCHEMA %s TO subsetter; '
                           'GRANT SELECT ON ALL TABLES IN SCHEMA %1$s TO subsetter; '
                           'GRANT SELECT ON ALL SEQUENCES IN SCHEMA %1$s TO subsetter', s);
        END LOOP; END $$""")
    return url.replace("postgres:" + Server.PASSWORD, "subsetter:secret")


def test_the_chosen_rows_what_hangs_from_them_and_their_parents(shared_home, source_server,
                                                                new_source):
    url = as_owner(source_server, new_source(SHOP))
    envelope = shared_home.envelope("clone-database", "--source-database-url", url, "--subset",
                                    json.dumps({"Customer": {"where": "country = 'se' -- citext"}}))
    with Sandbox(shared_home, envelope["result"]) as db:
        check_customer_2(db, url)
        assert skipped(db) == [("grant", "subsetter")]


def random_graph(dice, prefix):
    """Returns tables as {name: {id: {column: id}}}, and keys as (table, column, parent)."""
    names = [f"{prefix}_{n}" for n in range(dice.randint(2, 4))]
    keys = [(dice.choice(names), f"k{n}", dice.choice(names)) for n in range(dice.randint(1, 5))]
    return {name: {row: {column: dice.choice([None, dice.randrange(12)])
                         for table, column, _ in keys if table == name}
                   for row in range(12)} for name in names}, keys


def closure(tables, keys, root, chosen):
    edges = [((table, row), (parent, values[column])) for table, column, parent in keys
             for row, values in tables[table].items() if values[column] is not None]

    def spread(found, pairs):
        while more := {to for start, to in pairs if start in found} - found:
            found = found | more
        return found
    linked = spread({root}, [pair for a, _, b in keys for pair in ((a, b), (b, a))])
    below = spread({(root, row) for row in chosen}, [edge[::-1] for edge in edges])
    whole = {(name, row) for name in set(tables) - linked for row in tables[name]}
    return spread(below | whole, edges)


@pytest.mark.slow
def test_random_graphs_of_keys_against_a_model(mcp, new_source):
    dice, sql, subset, expected = random.Random(1), [], {}, {}
    for number in range(10):
        tables, keys = random_graph(dice, f"g{number}")
        for name, rows in tables.items():
            columns = "".join(f", {column} int" for column in rows[0])
            sql.append(f"CREATE TABLE {name} (id int PRIMARY KEY{columns})")
            if dice.random() < 0.25:
                sql[-1] += (f" PARTITION BY LIST (id); CREATE TABLE {name}_a PARTITION OF {name} "
                            f"FOR VALUES IN (0, 3, 4, 9); "
                            f"CREATE TABLE {name}_b PARTITION OF {name} DEFAULT")
            sql.append(f"INSERT INTO {name} VALUES " + ", ".join(
                str((row, *rows[row].values())).replace("None", "NULL").replace(",)", ")")
                for row in dice.sample(sorted(rows), len(rows))))
        sql += [f"ALTER TABLE {table} ADD FOREIGN KEY ({column}) REFERENCES {parent}"
                for table, column, parent in keys]
        root, limit = dice.choice(keys)[dice.choice([0, 2])], dice.randint(1, 3)
        subset[root] = {"limit": limit}
        found = closure(tables, keys, root, range(limit))
        expected |= {name: sorted(row for table, row in found if table == name) for name in tables}
    url = new_source(";".join(sql))
    with clone(mcp, url, subset=subset) as db:
        assert ids(db.url(), expected) == expected
        assert skipped(db) == [] and query(db.url(), KEYS) == query(url, KEYS)


def test_every_kind_of_object_and_value_comes_through(mcp, new_source):
    url = new_source(EVERY_KIND + EVERY_KIND_ROWS + """
        DROP PUBLICATION feed; ALTER POLICY visible ON users TO PUBLIC;
        CREATE TABLE bare (); INSERT INTO bare DEFAULT VALUES;
        CREATE TABLE exact AS SELECT 0.1::float8 + 0.2 AS f, '-1 day -2 hours'::interval AS i,
            '2020-03-04'::date AS d, 'users'::regclass AS r, 'a<b/>'::xml AS x;
        DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET DateStyle = ''SQL, DMY''; '
            'ALTER DATABASE %1$I SET IntervalStyle = sql_standard; '
            'ALTER DATABASE %1$I SET xmloption = document', current_database()); END $$""")
    with clone(mcp, url, subset={"public.USERS": {"percent": 100}}) as db:
        assert contents(db.url()) == [row for row in contents(url) if row[0] != "4242"]
        assert ("large_objects", "all") in skipped(db)


def test_only_what_is_needed_is_read(mcp, source_server, new_source):
    """No foreign table, no excluded one, and no scan where a few parents have most children."""
    url = new_source("""
        CREATE TABLE found (id int PRIMARY KEY, tid int REFERENCES found);
        INSERT INTO found SELECT n, nullif(n - 1, 9) FROM generate_series(10, 19) n;
        CREATE TABLE busy (id int REFERENCES found) WITH (autovacuum_enabled = off);
        INSERT INTO busy SELECT 10 FROM generate_series(1, 2000) UNION ALL SELECT 19;
        CREATE INDEX ON busy (id); ANALYZE;
        CREATE TABLE notes (id int REFERENCES found);
        CREATE TABLE old_notes () INHERITS (notes);
        INSERT INTO notes VALUES (18); INSERT INTO old_notes VALUES (10), (19);
        CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
        CREATE FOREIGN TABLE far_notes () INHERITS (notes) SERVER nowhere;
        CREATE TABLE days (id int) PARTITION BY RANGE (id);
        CREATE TABLE days_0 PARTITION OF days FOR VALUES FROM (0) TO (3);
        CREATE TABLE days_1 PARTITION OF days FOR VALUES FROM (3) TO (20000);
        CREATE FOREIGN TABLE days_2 PARTITION OF days DEFAULT SERVER nowhere;
        INSERT INTO days SELECT generate_series(1, 10001);
        CREATE TABLE "a""b" (id int); INSERT INTO "a""b" VALUES (1), (2);
        CREATE FOREIGN TABLE far () INHERITS ("a""b") SERVER nowhere;
        CREATE MATERIALIZED VIEW share AS SELECT 1 / count(*) FROM busy WHERE id = 10""")
    with clone(mcp, as_owner(source_server, url), excludeTableData=["notes", "days_1"], subset={
            "found": {"where": "id = 17"}, 'public."a""b"': {"where": '"a""b".id = 2'}}) as db:
        assert counts(db) == {
            "public.found": ("named", 10), "public.busy": ("linked", 1),
            "public.notes": ("excluded", 0), "public.old_notes": ("linked", 1),
            "public.days": ("small", 2), 'public."a""b"': ("named", 1)}
        assert ("materialized_view_data", "share") in skipped(db)
    fetched = "SELECT idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'busy'"
    wait_until(lambda: query(url, fetched) == [(1,)], "the one row was found by its index")


@pytest.mark.slow
def test_the_indexes_of_all_tables_need_not_fit_in_the_lock_table(mcp):
    with Server(["max_locks_per_transaction=10", "max_connections=10"]) as server:
        server.sql("CREATE TABLE root (id int PRIMARY KEY); INSERT INTO root VALUES (1)")
        columns = "".join(f", c{n} int UNIQUE" for n in range(30))
        for n in range(50):
            server.sql(f"CREATE TABLE t{n} (id int REFERENCES root{columns}); "
                       f"INSERT INTO t{n} VALUES (1)")
        with clone(mcp, server.url(), subset={"root": {"limit": 1}}) as db:
            assert [rows for _, rows in counts(db).values()] == [1] * 51


@pytest.mark.slow
def test_percent_exclusions_and_long_chains(mcp, new_source):
    url = new_source("""
        CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 250000);
        CREATE TABLE few AS SELECT generate_series(1, 7) AS id;
        CREATE TABLE audit (id int REFERENCES t); INSERT INTO audit SELECT generate_series(1, 100);
        CREATE TABLE chain (id int PRIMARY KEY, after int REFERENCES chain);
        INSERT INTO chain SELECT n, nullif(n - 1, 0) FROM generate_series(1, 20000) n;
        CREATE INDEX ON chain (after); ANALYZE""")
    with clone(mcp, url, excludeTableData=["audit"], subset={
            "t": {"percent": 50}, "few": {"percent": "0.5"}, "chain": {"limit": 1}}) as db:
        assert counts(db) == {"public.t": ("named", 125000), "public.few": ("named", 1),
                              "public.audit": ("excluded", 0), "public.chain": ("named", 20000)}
        assert db.value("SELECT count(*) = 125000 AND avg(id) BETWEEN 120000 AND 130000 FROM t")


@pytest.mark.slow
def test_too_many_rows_are_refused(mcp, new_source):
    url = new_source(
        "CREATE UNLOGGED TABLE t AS SELECT FROM (SELECT generate_series(0, 1e7::int)) n")
    error = mcp.error("clone_database", sourceDatabaseUrl=url, subset={"t": {"percent": 100}})
    assert error["code"] == "result_too_large"


@pytest.mark.sampled(1)
@pytest.mark.parametrize("change", ["DELETE FROM child", "TRUNCATE child",
                                    "ALTER TABLE child DETACH PARTITION part"])
def test_rows_are_of_one_snapshot_or_the_clone_fails(mcp, new_source, change):
    url = new_source("""CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
                        CREATE TABLE child (id int REFERENCES parent) PARTITION BY LIST (id);
                        CREATE TABLE part PARTITION OF child FOR VALUES IN (1);
                        CREATE TABLE rest PARTITION OF child DEFAULT;
                        INSERT INTO child VALUES (1)""")
    with contextlib.closing(psycopg2.connect(url)) as conn:
        conn.cursor().execute(f"LOCK child; {change}; INSERT INTO parent VALUES (2); "
                              "INSERT INTO child VALUES (2)")
        call = mcp.begin("clone_database", sourceDatabaseUrl=url, subset={"parent": {"limit": 9}})
        wait_until(lambda: query(url, "SELECT 1 FROM pg_locks WHERE NOT granted"), "pg_dump waits")
        conn.commit()
    envelope = mcp.finish(call)
    if not change.startswith("DELETE"):
        assert [error["code"] for error in envelope["errors"]] == ["schema_changing"]
        return
    with Sandbox(mcp, envelope["result"]) as db:
        assert ids(db.url(), ["parent", "child"]) == {"parent": [1], "child": [1]}


def test_a_source_that_fails_halfway_gives_its_own_error_and_no_sandbox(mcp, new_source):
    url = new_source(r"CREATE TABLE t AS SELECT repeat('x', 99) FROM generate_series(1, 5000);"
                     r"INSERT INTO t VALUES (E'\x81')",  # which has no character in UTF-8
                     "ENCODING WIN1252 TEMPLATE template0")
    error = mcp.error("clone_database", sourceDatabaseUrl=url, subset={"t": {"percent": 100}},
                      owner="halfway")
    assert error["sqlstate"] == "22P05" and error["message"].startswith("cannot read public.t")
    assert mcp.ok("list_databases", owner="halfway")["databases"] == []


@pytest.mark.slow
def test_a_cancelled_subset_lets_go_of_its_source(mcp, shared_home, new_source):
    url = new_source("""
        CREATE TABLE t (n int
            CHECK (pg_sleep(600 * (current_database() !~ '^source_')::int)::text = ''));
        INSERT INTO t SELECT generate_series(1, 200000)""")
    call = mcp.begin("clone_database", sourceDatabaseUrl=url, subset={"t": {"percent": 100}})
    wait_until(lambda: shared_home.admin(
        "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query ~ '^COPY public.t'"),
        "the rows are being loaded")
    locks = "SELECT 1 FROM pg_locks WHERE relation = 't'::regclass AND mode = 'AccessShareLock'"
    assert query(url, locks)
    mcp.cancel(call)
    wait_until(lambda: not query(url, locks) and not mcp.workers("pgsb-dump"), "both workers end")


def test_a_malformed_subset_is_refused_before_any_login(mcp):
    for subset, words in [
            ({}, "names no table"), ({"t": "id = 1"}, "must be an object"),
            ({"t": {}}, "exactly one"), ({"t": {"where": " "}}, "exactly one"),
            ({"t": {"where": "a", "limit": 1}}, "exactly one"),
            ({"t": {"were": "a"}}, '"where"'), ({"t": {"limit": -1}}, "at least 0"),
            ({"t": {"percent": 101}}, "0 to 100"), ({"t": {"percent": "1) x"}}, "0 to 100"),
            ({"t": {"percent": "nan"}}, "0 to 100"),
            ({f"t{n}": {"limit": 1} for n in range(1001)}, "the limit is 1000")]:
        error = mcp.error("clone_database", source="none", subset=subset)
        assert error["code"] == "invalid_arguments" and words in error["message"], error
    for key in ("schemaOnly", "dryRun"):
        error = mcp.error("clone_database", source="none", subset={"t": {"limit": 1}}, **{key: 1})
        assert error["message"] == f"subset cannot be given with {key}"


def test_a_dump_has_no_subset(shared_home, tmp_path):
    (tmp_path / "dump.sql").write_text("CREATE TABLE t ();")
    envelope = shared_home.envelope("clone-database", "--dump-file", str(tmp_path / "dump.sql"),
                                    "--subset", '{"t": {"limit": 1}}')
    assert envelope["errors"][0]["message"] == "subset cannot be given with a dump"


@pytest.mark.slow
def test_a_dedicated_subset_keeps_its_grants(mcp, source_server, new_source):
    url = as_owner(source_server, new_source(SHOP))
    with clone(mcp, url, dedicated=True, subset={'"Customer"': {"where": "id = 2"}}) as db:
        check_customer_2(db, url)
        assert db.value("SELECT count(*)::int FROM lines", role="subsetter") == 2


@pytest.mark.slow
def test_a_standby_in_another_encoding(mcp):
    with Server() as server:
        server.sql("CREATE DATABASE app ENCODING SQL_ASCII TEMPLATE template0")
        server.sql(SHOP + r"""CREATE UNLOGGED TABLE fleeting (id serial);
                              ALTER TABLE flags ADD raw text DEFAULT E'\xff'""", dbname="app")
        url = as_owner(server, server.url(database="app"))
        server.stop()
        (server.data / "standby.signal").touch()
        server.start(server.port)
        with clone(mcp, url, subset={"Customer": {"where": "id = 2"}}) as db:
            db.created["tables"].remove({"table": "public.fleeting", "rows": 0,
                                         "reason": "excluded"})
            check_customer_2(db, url)
            assert db.value("SELECT DISTINCT ascii(raw) FROM flags") == 255
            assert ("table_data", "fleeting") in skipped(db)
