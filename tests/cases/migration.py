"""A seeded schema, migrations of it, and what check_migration must say about each.

The expectations follow from what Postgres does with each statement. They hold on 13 to 18.

Every cases/migration_*.py is a further table. It has CASES, a dict of Case by name, and may have
its own START. support.migration_checker finds them all.
"""
import dataclasses
from collections import namedtuple

ODD = '"Back Office"."Odd; ""one"" out"'
ODD_NAME = 'Back Office."Odd; ""one"" out"'

START = f"""
CREATE TYPE stage AS ENUM ('new', 'paid');

-- A quarter of the names are null, and all nicknames. Nine balances in ten have odd cents.
-- Nine zips start with a zero. Ten cities are longer than five characters.
CREATE TABLE users (id int PRIMARY KEY, email varchar(50) NOT NULL, name text, nickname text,
                    age int, balance numeric(10, 2), joined timestamp, zip text, phone text,
                    city varchar(30), settings text, active boolean DEFAULT true);
INSERT INTO users
    SELECT n, n || '@example.org', CASE WHEN n % 4 > 0 THEN 'Nº ' || n END, NULL,
           20 + n % 50, n + n % 10 / 100.0, timestamp '2020-01-01' + n * interval '12 hours',
           CASE WHEN n < 10 THEN '0' ELSE '' END || n, 5000 + n,
           CASE WHEN n <= 10 THEN 'Rotterdam' ELSE 'Oslo' END, '{{"b":1,"a":' || n || '}}'
    FROM generate_series(1, 200) n;
CREATE INDEX users_email ON users (email);

-- Two for each user.
CREATE TABLE orders (id int PRIMARY KEY, user_id int REFERENCES users ON DELETE CASCADE,
                     payer_id int, stage stage, total int CONSTRAINT total_known
                     CHECK (total IS NOT NULL), coupon varchar(10) CHECK (coupon <> ''));
INSERT INTO orders SELECT n, n % 200 + 1, n % 200 + 1, 'new', n, 'c' || n
    FROM generate_series(1, 400) n;
CREATE INDEX orders_user ON orders (user_id);
ALTER TABLE orders ADD CONSTRAINT total_positive CHECK (total > 0) NOT VALID;

CREATE TABLE drafts (id int, body text);

CREATE TABLE events (id int, kind int, detail text) PARTITION BY RANGE (id);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (0) TO (1000);
CREATE TABLE events_new PARTITION OF events FOR VALUES FROM (1000) TO (2000);
INSERT INTO events SELECT n, n % 3, 'seen' FROM generate_series(880, 1079) n;
CREATE TABLE events_next (id int NOT NULL CHECK (id >= 2000 AND id < 3000), kind int, detail text);
INSERT INTO events_next SELECT n, 0, 'due' FROM generate_series(2000, 2119) n;

-- No key: 50 different rows, each three times.
CREATE TABLE audit (level int, cost numeric(6, 1));
INSERT INTO audit SELECT n % 50, n % 50 / 2.0 FROM generate_series(1, 150) n;

-- Its owner sees ten rows of 120.
CREATE TABLE secrets (id int PRIMARY KEY, token text, score numeric(6, 1));
INSERT INTO secrets SELECT n, md5(n::text), n / 2.0 FROM generate_series(1, 120) n;
ALTER TABLE secrets ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY few ON secrets USING (id <= 10);

CREATE SCHEMA "Back Office";
CREATE TABLE {ODD} ("select" int, "it's; ""here"" too" int);
INSERT INTO {ODD} SELECT n, n FROM generate_series(1, 110) n;

CREATE TABLE config (id int PRIMARY KEY, value text);
INSERT INTO config VALUES (1, '2020-01-01T10:00');
CREATE TABLE queue (id int PRIMARY KEY);
CREATE TABLE animals (legs int);
CREATE TABLE cats () INHERITS (animals);
INSERT INTO cats VALUES (4), (3);
CREATE MATERIALIZED VIEW answers AS SELECT 42 AS answer;
CREATE UNIQUE INDEX ON answers (answer);
CREATE SEQUENCE tickets;

CREATE TABLE schema_migrations (version int);
INSERT INTO schema_migrations VALUES (1), (2);
CREATE TABLE applied_steps (step int);
INSERT INTO applied_steps VALUES (1), (2);
"""
ODD_COLUMN = '''"it's; ""here"" too"'''

# `note` says that the finding was lowered to that severity.
Finding = namedtuple("Finding", "code table count note", defaults=(None, None, False))


def about(code):
    def finding(table, count=None, note=False):
        return Finding(code, table if "." in table else f"public.{table}", count, note)
    return finding


rewrite = about("table_rewrite")
scan = about("blocking_scan")
build = about("blocking_index_build")
loss = about("data_loss")
bypassed = about("row_security_bypassed")
invalid = about("invalid_index")
breaks = about("breaks_running_code")
index_drop = about("blocking_index_drop")
unbatched = about("unbatched_update")
waits = about("missing_lock_timeout")
not_restored = about("rollback_data_loss")

FAILED = Finding("migration_failed")
NO_CHANGE = Finding("no_change")
DOWN_FAILED = Finding("rollback_failed")
DRIFT = Finding("rollback_schema_drift")
REAPPLY_FAILED = Finding("reapply_failed")

OF_THE_WHOLE = {each.code for each in (FAILED, NO_CHANGE, DOWN_FAILED, DRIFT, REAPPLY_FAILED)}
WARNINGS = {"access_changed", "blocking_index_drop", "breaks_running_code", "depends_on_data",
            "missing_lock_timeout", "no_change", "unbatched_update", "unmatched_acceptance"}
UNFILLED = {"fill": False}
RESTORED = {"schemaRestored": True, "dataRestored": True, "reapplied": True}


@dataclasses.dataclass
class Case:
    up: str
    findings: list = ()
    count: int = None  # how many findings are listed, where those of one cause are folded
    verdict: str = None  # only where it does not follow from the findings
    unseen: list = ()  # notChecked, beyond what the route and a missing way back always add
    blames: str = None  # in the text of the statement that the worst finding names
    sqlstate: str = None
    says: str = None  # in the worst finding's message
    safe: object = None  # its safe twin: a Case, or the SQL of one that has no findings
    recipe: bool = False  # its saferWay runs as it stands, in place of the migration
    mends: bool = False  # its saferWay runs after the migration, and removes the worst finding
    advises: str = None  # in the worst finding's saferWay
    lock_timeout: bool = True  # whether the script starts by setting one
    transaction: bool = True
    refuses_transaction: bool = False  # so psql must not open one
    down: str = None
    rollback: dict = None
    inputs: dict = dataclasses.field(default_factory=dict)

    def script(self):
        return ("SET lock_timeout = '5s';\n" if self.lock_timeout else "") + self.up


COLUMNS = {
    "add a nullable column": Case("ALTER TABLE users ADD bio text"),
    "add a constant default": Case("ALTER TABLE users ADD plan text NOT NULL DEFAULT 'free'"),
    "add a stable default": Case("ALTER TABLE users ADD seen timestamptz DEFAULT now()"),
    "add a volatile default": Case(
        "ALTER TABLE users ADD bio text; ALTER TABLE users ADD luck float DEFAULT random()",
        [rewrite("users")], blames="ADD luck"),
    "add a required volatile default": Case(
        "ALTER TABLE users ADD luck float NOT NULL DEFAULT random()", [rewrite("users")],
        recipe=True, advises="VALIDATE CONSTRAINT"),
    "add a column to a parent with no rows of its own": Case("ALTER TABLE animals ADD name text"),
    "delete and then drop a column": Case(
        "DELETE FROM orders WHERE id <= 30; ALTER TABLE orders DROP payer_id",
        [loss("orders", 30 + 400), breaks("orders")]),
    "add an identity": Case(
        "ALTER TABLE audit ADD id int GENERATED ALWAYS AS IDENTITY", [rewrite("audit")]),
    "add a stored column": Case(
        "ALTER TABLE users ADD months int GENERATED ALWAYS AS (age * 12) STORED",
        [rewrite("users")]),
    "add a required column with no default": Case(
        "ALTER TABLE users ADD plan text NOT NULL", [FAILED], sqlstate="23502"),
    "change defaults and drop not null": Case(
        "ALTER TABLE users ALTER age SET DEFAULT 0, ALTER active DROP DEFAULT, "
        "ALTER email DROP NOT NULL"),
    "drop a column": Case(
        "ALTER TABLE users ADD bio text; ALTER TABLE users DROP name",
        [loss("users", 150), breaks("users")], blames="DROP name"),
    "drop a column of nulls": Case("ALTER TABLE users DROP nickname", [breaks("users")]),
    "drop a column and add its namesake": Case(
        "ALTER TABLE users DROP name; ALTER TABLE users ADD name text",
        [loss("users", 150), breaks("users")]),
    "drop a column through its type": Case(
        "DROP TYPE stage CASCADE", [loss("orders", 400), breaks("orders")]),
    "add a column and drop it again": Case(
        "ALTER TABLE users ADD a int DEFAULT 1, ADD b int; ALTER TABLE users DROP a"),
    "rename a column": Case("ALTER TABLE users RENAME name TO full_name", [breaks("users")]),
    "rename a key column": Case("ALTER TABLE users RENAME id TO user_id", [breaks("users")]),
}

TYPES = {
    "widen a varchar with an index": Case("ALTER TABLE users ALTER email TYPE varchar(100)"),
    "varchar to text": Case("ALTER TABLE users ALTER email TYPE text"),
    "widen a varchar with a check": Case(
        "ALTER TABLE orders ALTER coupon TYPE varchar(20)", [scan("orders")]),
    "narrow a varchar that fits": Case(
        "ALTER TABLE users ALTER email TYPE varchar(20)", [rewrite("users")],
        advises="SET email_new = email\n"),
    "narrow a varchar that does not fit": Case(
        "ALTER TABLE users ALTER city TYPE varchar(5)", [FAILED], sqlstate="22001"),
    "narrow a varchar by a cast": Case(
        "ALTER TABLE users ALTER city TYPE varchar(5) USING city::varchar(5)",
        [rewrite("users"), loss("users", 10)]),
    "int to bigint": Case(
        "ALTER TABLE users ALTER age TYPE bigint", [rewrite("users")], blames="TYPE bigint"),
    "more numeric precision": Case("ALTER TABLE users ALTER balance TYPE numeric(14, 2)"),
    "more numeric scale": Case(
        "ALTER TABLE users ALTER balance TYPE numeric(14, 4)", [rewrite("users")]),
    "less numeric scale": Case(
        "ALTER TABLE users ALTER balance TYPE numeric(10, 1)",
        [rewrite("users"), loss("users", 180)]),
    "text to int": Case(
        "ALTER TABLE users ALTER phone TYPE int USING phone::int", [rewrite("users")]),
    "text to int with leading zeros": Case(
        "ALTER TABLE users ALTER zip TYPE int USING zip::int",
        [rewrite("users"), loss("users", 9)]),
    "text to jsonb": Case(
        "ALTER TABLE users ALTER settings TYPE jsonb USING settings::jsonb", [rewrite("users")]),
    "enum to text": Case("ALTER TABLE orders ALTER stage TYPE text", [rewrite("orders")]),
    "a conversion to null": Case(
        "ALTER TABLE users ALTER name TYPE int USING NULL", [rewrite("users"), loss("users", 150)]),
    "timestamp to date": Case(
        "ALTER TABLE users ALTER joined TYPE date", [rewrite("users"), loss("users", 100)]),
    "timestamptz in UTC": Case(
        "ALTER TABLE users ALTER joined TYPE timestamptz", inputs={"timeZone": "UTC"}),
    "timestamptz in Paris": Case(
        "ALTER TABLE users ALTER joined TYPE timestamptz", [rewrite("users")],
        inputs={"timeZone": "Europe/Paris"}),
    "timestamptz with no zone given": Case(
        "SET TIME ZONE 'UTC'; ALTER TABLE users ALTER joined TYPE timestamptz",
        unseen=["time_zone"]),
    "another collation under an index": Case(
        'ALTER TABLE users ALTER email TYPE varchar(50) COLLATE "POSIX"', [build("users")],
        advises="Drop the index"),
    "text to timestamp": Case(
        "ALTER TABLE config ALTER value TYPE timestamp USING value::timestamp",
        [rewrite("config")]),
    "a conversion that is no cast": Case(
        "ALTER TABLE users ALTER city TYPE text[] USING ARRAY[city]", [rewrite("users")],
        unseen=["unreadable_table"], advises="SET city_new = ARRAY[city]"),
    "a conversion to null after an update": Case(
        "UPDATE users SET age = age + 1; ALTER TABLE users ALTER name TYPE int USING NULL",
        [rewrite("users"), unbatched("users")], unseen=["unreadable_table"]),
    "delete nulls and then round": Case(
        "DELETE FROM users WHERE name IS NULL; "
        "ALTER TABLE users ALTER name TYPE varchar(5) USING name::varchar(5)",
        [rewrite("users"), loss("users", 50 + 75), loss("orders", 100)]),
    "rename and then round": Case(
        "ALTER TABLE users RENAME TO people; ALTER TABLE people RENAME balance TO due; "
        "ALTER TABLE people ALTER due TYPE int",
        [breaks("users"), rewrite("users"), loss("users", 180)]),
    "add an enum value": Case("ALTER TYPE stage ADD VALUE 'sent'", lock_timeout=False),
}

INDEXES = {
    "create an index": Case(
        "CREATE INDEX users_age ON users (age)", [build("users")], blames="users_age", recipe=True),
    "create an unnamed partial unique index": Case(
        "create unique index on users (lower(email)) where active", [build("users")], recipe=True),
    "create an index concurrently": Case(
        "CREATE INDEX CONCURRENTLY ON users (age)", lock_timeout=False, transaction=False),
    "add a column and index it concurrently": Case(
        "ALTER TABLE users ADD bio text; CREATE INDEX CONCURRENTLY ON users (bio)",
        refuses_transaction=True),
    "concurrently inside begin": Case(
        "BEGIN; CREATE INDEX CONCURRENTLY ON users (age); COMMIT", [FAILED], sqlstate="25001",
        transaction=False),
    "a concurrent build that fails": Case(
        "CREATE UNIQUE INDEX CONCURRENTLY ON users (age)", [FAILED, invalid("users")],
        sqlstate="23505", transaction=False),
    "drop an index": Case(
        "DROP INDEX users_email", [index_drop("users"), waits("users")], lock_timeout=False),
    "drop an index concurrently": Case(
        "DROP INDEX CONCURRENTLY users_email", lock_timeout=False, transaction=False),
    "rename an index": Case("ALTER INDEX users_email RENAME TO by_email", lock_timeout=False),
    "reindex": Case(
        "REINDEX INDEX users_email", [build("users")]),
    "reindex concurrently": Case(
        "COMMENT ON SCHEMA \"Back Office\" IS 'tidy'; REINDEX INDEX CONCURRENTLY users_email",
        transaction=False),
}

CONSTRAINTS = {
    "add a check": Case(
        "ALTER TABLE users ADD CONSTRAINT adult CHECK (age >= 18)", [scan("users")],
        blames="adult", recipe=True),
    "add an unnamed check": Case(
        "ALTER TABLE users ADD CHECK (age >= 18)", [scan("users")], recipe=True),
    "add a check that rows break": Case(
        "ALTER TABLE users ADD CHECK (age >= 30)", [FAILED], sqlstate="23514"),
    "add a check not valid": Case("ALTER TABLE users ADD CHECK (age >= 18) NOT VALID"),
    "validate an older check": Case(
        "ALTER TABLE orders VALIDATE CONSTRAINT total_positive", lock_timeout=False),
    "validate in the same transaction": Case(
        "ALTER TABLE users ADD CONSTRAINT adult CHECK (age >= 18) NOT VALID; "
        "ALTER TABLE users VALIDATE CONSTRAINT adult", [scan("users")], blames="VALIDATE"),
    "validate in its own transaction": Case(
        "ALTER TABLE users ADD CONSTRAINT adult CHECK (age >= 18) NOT VALID; "
        "ALTER TABLE users VALIDATE CONSTRAINT adult", transaction=False),
    "validate after the script's own commit": Case(
        "ALTER TABLE users ADD CONSTRAINT adult CHECK (age >= 18) NOT VALID; COMMIT; "
        "BEGIN; ALTER TABLE users VALIDATE CONSTRAINT adult; COMMIT"),
    "validate inside the script's own begin": Case(
        "BEGIN; ALTER TABLE orders ADD note text; "
        "ALTER TABLE orders VALIDATE CONSTRAINT total_positive; COMMIT", [scan("orders")],
        blames="VALIDATE", transaction=False),
    "add a foreign key": Case(
        "ALTER TABLE orders ADD FOREIGN KEY (payer_id) REFERENCES users",
        [scan("orders"), scan("users")], recipe=True),
    "add a foreign key in two steps": Case(
        "ALTER TABLE orders ADD CONSTRAINT payer FOREIGN KEY (payer_id) REFERENCES users "
        "NOT VALID; ALTER TABLE orders VALIDATE CONSTRAINT payer", transaction=False),
    "add a column that references": Case("ALTER TABLE orders ADD agent_id int REFERENCES users"),
    "add a unique constraint": Case(
        "ALTER TABLE users ADD CONSTRAINT one_email UNIQUE (email)", [build("users")], recipe=True),
    "add a unique constraint using an index": Case(
        "CREATE UNIQUE INDEX CONCURRENTLY one_email ON users (email); "
        "ALTER TABLE users ADD UNIQUE USING INDEX one_email", transaction=False),
    "add a primary key": Case(
        "ALTER TABLE events_next ADD PRIMARY KEY (id)", [build("events_next")], recipe=True),
    "add a primary key that may be null": Case(
        f'ALTER TABLE {ODD} ADD PRIMARY KEY ("select")', [build(ODD_NAME)], recipe=True),
    "set not null": Case("ALTER TABLE users ALTER age SET NOT NULL", [scan("users")], recipe=True),
    "set not null over nulls": Case(
        "ALTER TABLE users ALTER name SET NOT NULL", [FAILED], sqlstate="23502"),
    "set not null that a check proves": Case("ALTER TABLE orders ALTER total SET NOT NULL"),
    "drop a constraint": Case("ALTER TABLE orders DROP CONSTRAINT orders_user_id_fkey"),
}

TABLES = {
    "anything on a new table": Case("""
        CREATE TABLE tags (id int, label text, spare int);
        INSERT INTO tags SELECT n, n, n FROM generate_series(1, 1500) n;
        CREATE INDEX ON tags (label);
        ALTER TABLE tags ADD PRIMARY KEY (id), ADD CHECK (id > 0), ALTER label SET NOT NULL;
        ALTER TABLE tags ALTER id TYPE bigint;
        UPDATE tags SET spare = 0;
        DELETE FROM tags WHERE id > 10;
        ALTER TABLE tags DROP spare;
        ALTER TABLE tags RENAME TO labels;
        TRUNCATE labels""", lock_timeout=False),
    "a new table over several transactions": Case(
        "CREATE TABLE names AS SELECT id, name FROM users; CREATE INDEX ON names (id); "
        "ALTER TABLE names ALTER id TYPE bigint; ALTER TABLE names DROP name",
        lock_timeout=False, transaction=False),
    "a new table that gets a foreign key": Case(
        "CREATE TABLE notes (user_id int); "
        "ALTER TABLE notes ADD FOREIGN KEY (user_id) REFERENCES users"),
    "a view and a function": Case(
        "CREATE VIEW adults AS SELECT id FROM users WHERE age >= 18; "
        "CREATE FUNCTION wipe() RETURNS void LANGUAGE plpgsql AS $$ BEGIN TRUNCATE audit; END $$",
        lock_timeout=False),
    "drop a table": Case("DROP TABLE audit", [loss("audit", 150), breaks("audit")], blames="DROP"),
    "drop a table and create its namesake": Case(
        "DROP TABLE audit; CREATE TABLE audit (level bigint); CREATE INDEX ON audit (level)",
        [loss("audit", 150), breaks("audit")]),
    "rename a table": Case("ALTER TABLE users RENAME TO people", [breaks("users")]),
    "rename a table behind a view": Case(
        "ALTER TABLE users RENAME TO people; CREATE VIEW users AS SELECT * FROM people"),
    "move a table to another schema": Case(
        'ALTER TABLE audit SET SCHEMA "Back Office"', [breaks("audit")]),
    "set unlogged": Case("ALTER TABLE audit SET UNLOGGED", [rewrite("audit")]),
    "vacuum full": Case(
        "VACUUM FULL users", [rewrite("users")], refuses_transaction=True),
    "cluster": Case("CLUSTER users USING users_email", [rewrite("users")]),
    "refresh a view concurrently": Case("REFRESH MATERIALIZED VIEW CONCURRENTLY answers"),
    "move a sequence that was never used": Case("SELECT setval('tickets', 100, false)"),
    "drop a table and roll back": Case(
        "BEGIN; DROP TABLE audit; ROLLBACK", [NO_CHANGE], transaction=False),
    "drop a column and return to a savepoint": Case(
        "SAVEPOINT s; ALTER TABLE users DROP name; ROLLBACK TO s; ALTER TABLE users ADD bio text"),
}

ROWS = {
    "insert": Case("INSERT INTO users (id, email) VALUES (201, 'new')", lock_timeout=False),
    "update every row": Case(
        "UPDATE users SET age = age + 1", [unbatched("users")], lock_timeout=False),
    "update keys": Case(
        "UPDATE orders SET id = id + 1000", [unbatched("orders")], lock_timeout=False),
    "update a table with no key": Case(
        "UPDATE audit SET level = level + 1", [unbatched("audit")], lock_timeout=False),
    "delete": Case("DELETE FROM orders WHERE id <= 30", [loss("orders", 30)], lock_timeout=False),
    "delete with a cascade": Case(
        "DELETE FROM users WHERE id <= 5", [loss("users", 5), loss("orders", 10)]),
    "delete and insert as many": Case(
        "DELETE FROM orders WHERE id <= 3; "
        "INSERT INTO orders (id, total) VALUES (501, 1), (502, 1), (503, 1)", [loss("orders", 3)]),
    "delete from a table with no key": Case(
        "DELETE FROM audit WHERE level < 2", [loss("audit", 6)]),
    "delete only what was inserted": Case(
        "INSERT INTO orders (id, total) VALUES (501, 1), (502, 1); "
        "DELETE FROM orders WHERE id = 501"),
    "truncate": Case("TRUNCATE orders", [loss("orders", 400)]),
    "truncate with a cascade": Case(
        "TRUNCATE users CASCADE", [loss("users", 200), loss("orders", 400)]),
    "delete and insert the same key": Case(
        "DELETE FROM config; INSERT INTO config VALUES (1, NULL)", [loss("config", 1)]),
    "truncate and refill": Case(
        "CREATE TEMP TABLE kept AS TABLE orders; TRUNCATE orders; INSERT INTO orders TABLE kept",
        [scan("orders")]),
    "truncate and refill after a rewrite": Case(
        "ALTER TABLE audit ALTER level TYPE bigint; TRUNCATE audit; "
        "INSERT INTO audit SELECT n % 40, n % 40 / 2.0 FROM generate_series(1, 160) n",
        [rewrite("audit"), loss("audit", 30)]),
    "delete from an empty table": Case(
        "DELETE FROM queue WHERE id > 0; CREATE TABLE tags ()", verdict="warn",
        unseen=["empty_table"], inputs=UNFILLED, transaction=False),
    "round in a table with no key": Case(
        "ALTER TABLE audit ALTER cost TYPE int", [rewrite("audit"), loss("audit", 75)]),
    "widen in a table with no key": Case(
        "ALTER TABLE audit ALTER level TYPE bigint", [rewrite("audit")]),
}

LOCKS = {
    "backfill under the lock": Case(
        "ALTER TABLE users ADD bio text; UPDATE users SET bio = name", [scan("users")],
        blames="UPDATE users"),
    "backfill between two alters": Case(
        "ALTER TABLE users ADD bio text; UPDATE users SET bio = name; "
        "ALTER TABLE users ALTER bio SET DEFAULT ''", [scan("users")],
        blames="UPDATE users"),
    "backfill in a do block": Case(
        "DO $$ BEGIN ALTER TABLE users ADD bio text; UPDATE users SET bio = name; END $$",
        [scan("users")]),
    "backfill in its own transaction": Case(
        "ALTER TABLE users ADD bio text; UPDATE users SET bio = name", [unbatched("users")],
        transaction=False),
    "backfill before the lock": Case(
        "UPDATE users SET nickname = name; ALTER TABLE users ADD bio text", [unbatched("users")]),
    "backfill of another table": Case(
        "ALTER TABLE users ADD bio text; UPDATE audit SET level = level + 1", [scan("users")]),
    "one row under the lock": Case(
        "ALTER TABLE users ADD bio text; UPDATE users SET bio = 'first' WHERE id = 1"),
    "count under the lock": Case(
        "ALTER TABLE users ADD bio text; SELECT count(*) FROM users", [scan("users")]),
    "many inserts under the lock": Case(
        "ALTER TABLE audit ADD note text; INSERT INTO audit SELECT generate_series(1, 2000)",
        [scan("audit")]),
    "backfill under lock table": Case(
        "LOCK TABLE users IN SHARE MODE; UPDATE users SET nickname = name", [scan("users")]),
    "backfill under lock table and ddl in another transaction": Case(
        "BEGIN; LOCK users; UPDATE users SET nickname = name; COMMIT; CREATE TABLE tags ()",
        [scan("users")], transaction=False),
    "lock table after the first write": Case(
        "UPDATE config SET value = 'x' WHERE id = 1; LOCK users; UPDATE users SET nickname = name",
        [scan("users")]),
    "lock table with no lock timeout": Case(
        "LOCK users; INSERT INTO schema_migrations VALUES (3); CREATE TABLE tags ()",
        [waits("users")], lock_timeout=False),
    "count under lock table": Case(
        "BEGIN; LOCK users; SELECT count(*) FROM users; COMMIT; ALTER TABLE users ADD bio text",
        [scan("users")], transaction=False),
    "read through an index under lock table": Case(
        "BEGIN; LOCK users; SELECT max(age) FROM users WHERE id > 0; COMMIT; CREATE TABLE tags ()",
        [scan("users")], transaction=False),
    "backfill under a lock that is rolled back": Case(
        "BEGIN; LOCK users; UPDATE users SET age = 1; ROLLBACK; CREATE TABLE tags ()",
        [scan("users")], transaction=False),
    "look up one row in a transaction of its own": Case(
        "SELECT age FROM users WHERE id = 1; CREATE TABLE tags ()", transaction=False),
    "backfill under lock table before any ddl": Case(
        "LOCK TABLE users; UPDATE users SET nickname = name; ALTER TABLE users ADD bio text",
        [scan("users")]),
    "backfill of a table with one row": Case(
        "ALTER TABLE config ADD note text; UPDATE config SET note = value WHERE id > 0",
        verdict="warn", unseen=["empty_table"], inputs=UNFILLED),
    "backfill under a weak lock": Case(
        "LOCK TABLE users IN SHARE UPDATE EXCLUSIVE MODE; UPDATE users SET nickname = name",
        [unbatched("users")], lock_timeout=False),
    "no lock timeout": Case(
        "ALTER TABLE users ADD a int; ALTER TABLE users ADD b int; ALTER TABLE audit ADD a int",
        [waits("users")], lock_timeout=False),
    "no lock timeout for a referenced table": Case(
        "CREATE TABLE notes (user_id int REFERENCES users)", [waits("users")], lock_timeout=False),
    "no lock timeout for an index": Case(
        "CREATE INDEX ON users (age)", [build("users"), waits("users")], lock_timeout=False),
    "a lock timeout that comes too late": Case(
        "ALTER TABLE users ADD a int; SET lock_timeout = '5s'; ALTER TABLE audit ADD a int",
        [waits("users")], lock_timeout=False),
    "a local lock timeout that has ended": Case(
        "BEGIN; SET LOCAL lock_timeout = '5s'; ALTER TABLE users ADD a int; COMMIT; "
        "ALTER TABLE audit ADD a int", [waits("audit")], lock_timeout=False, transaction=False),
    "a lock timeout of zero": Case(
        "SET lock_timeout = 0; ALTER TABLE users ADD a int", [waits("users")]),
    "no lock timeout for weak locks": Case(
        "COMMENT ON TABLE users IS 'people'; ALTER TABLE users SET (fillfactor = 90); "
        "ANALYZE users", lock_timeout=False),
}

PARTITIONS = {
    "index a partitioned table": Case("CREATE INDEX ON events (kind)", [build("events")]),
    "index one partition": Case("CREATE INDEX ON events_old (kind)", [build("events_old")]),
    "index partitions one by one": Case("""
        CREATE INDEX by_kind ON ONLY events (kind);
        CREATE INDEX CONCURRENTLY old_kind ON events_old (kind);
        CREATE INDEX CONCURRENTLY new_kind ON events_new (kind);
        ALTER INDEX by_kind ATTACH PARTITION old_kind;
        ALTER INDEX by_kind ATTACH PARTITION new_kind""", transaction=False),
    "index only the top table": Case("CREATE INDEX ON ONLY events (kind)", [invalid("events")]),
    "rewrite a partitioned table": Case(
        "ALTER TABLE events ALTER kind TYPE bigint", [rewrite("events")]),
    "check a partitioned table": Case(
        "ALTER TABLE events ADD CHECK (kind >= 0)", [scan("events"), waits("events")],
        lock_timeout=False),
    "drop a partitioned table's column": Case(
        "ALTER TABLE events DROP detail", [loss("events", 200), breaks("events")]),
    "add a partition": Case(
        "CREATE TABLE events_far PARTITION OF events FOR VALUES FROM (5000) TO (6000)"),
    "attach what a check proves": Case(
        "ALTER TABLE events ATTACH PARTITION events_next FOR VALUES FROM (2000) TO (3000)"),
    "attach what must be read": Case(
        "ALTER TABLE events ATTACH PARTITION events_next FOR VALUES FROM (2000) TO (2500)",
        [scan("events_next")]),
    "detach a partition": Case("ALTER TABLE events DETACH PARTITION events_old"),
    "drop a partition": Case(
        "DROP TABLE events_old", [loss("events_old", 120), breaks("events_old")]),
    "move rows between partitions": Case("UPDATE events SET id = id + 500 WHERE id < 900"),
}

UNUSUAL = {
    "drop a column under row security": Case(
        "ALTER TABLE secrets DROP token", [loss("secrets", 120), breaks("secrets")]),
    "round under row security": Case(
        "ALTER TABLE secrets ALTER score TYPE int", [rewrite("secrets"), loss("secrets", 60)]),
    "delete under row security": Case(
        "DELETE FROM secrets", [loss("secrets", 10)], unseen=["hidden_rows"]),
    "backfill under row security": Case(
        "UPDATE secrets SET token = upper(token)", verdict="warn", unseen=["hidden_rows"]),
    "add a column under row security": Case("ALTER TABLE secrets ADD note text"),
    "rename behind a view that passes by row security": Case(
        "ALTER TABLE secrets RENAME TO vault; CREATE VIEW secrets AS SELECT * FROM vault",
        [bypassed("secrets")], unseen=["hidden_rows"]),
    "hide every row by a policy": Case("ALTER POLICY few ON secrets USING (false)"),
    "index odd names": Case(
        f'CREATE INDEX "an ""index"" ON" ON {ODD} ({ODD_COLUMN})', [build(ODD_NAME)], recipe=True),
    "set not null on odd names": Case(
        f"ALTER TABLE {ODD} ALTER {ODD_COLUMN} SET NOT NULL", [scan(ODD_NAME)], recipe=True),
    "drop odd names": Case(
        f"ALTER TABLE {ODD} DROP {ODD_COLUMN}", [loss(ODD_NAME, 110), breaks(ODD_NAME)]),
    "add a column to an empty table": Case(
        "ALTER TABLE drafts ADD title text", unseen=["empty_table"], inputs=UNFILLED),
    "add a required column to an empty table": Case(
        "ALTER TABLE drafts ADD title text NOT NULL", [scan("drafts"), breaks("drafts")],
        unseen=["empty_table"], inputs=UNFILLED),
    "rewrite an empty table": Case(
        "ALTER TABLE drafts ALTER id TYPE smallint", [rewrite("drafts")], unseen=["empty_table"],
        inputs=UNFILLED),
    "validate on an empty table": Case(
        "ALTER TABLE drafts ADD CONSTRAINT c CHECK (id > 0) NOT VALID; "
        "ALTER TABLE drafts VALIDATE CONSTRAINT c", verdict="warn", unseen=["empty_table"],
        inputs=UNFILLED, transaction=False),
    "drop an empty table": Case(
        "DROP TABLE drafts", [breaks("drafts")], unseen=["empty_table"], inputs=UNFILLED),
    "a known bookkeeping table": Case(
        "LOCK TABLE schema_migrations; ALTER TABLE schema_migrations ALTER version TYPE bigint; "
        "CREATE INDEX ON schema_migrations (version); DELETE FROM schema_migrations; "
        "CREATE TABLE tags ()", lock_timeout=False),
    "a bookkeeping table that is named": Case(
        "ALTER TABLE applied_steps ADD PRIMARY KEY (step); DELETE FROM applied_steps; "
        "CREATE TABLE tags ()", lock_timeout=False,
        inputs={"bookkeepingTables": ["applied_steps"]}),
    "a bookkeeping table that is not named": Case(
        "DELETE FROM applied_steps", [loss("applied_steps", 2), unbatched("applied_steps")]),
    "only a query": Case(
        "SELECT count(*) FROM users", [NO_CHANGE]),
    "only what exists already": Case(
        "CREATE TABLE IF NOT EXISTS users (); DROP TABLE IF EXISTS absent; "
        "DELETE FROM users WHERE id < 0", [NO_CHANGE]),
    "a syntax error": Case("ALTER TABEL users ADD bio text", [FAILED], sqlstate="42601"),
    "a failure after a commit": Case(
        "ALTER TABLE users ALTER age TYPE bigint; ALTER TABLE absent ADD a int",
        [FAILED, rewrite("users")], sqlstate="42P01", transaction=False),
}

WAYS_BACK = {
    "back from a new column": Case(
        "ALTER TABLE users ADD plan text DEFAULT 'free'", down="ALTER TABLE users DROP plan",
        rollback={**RESTORED, "columnOrderChanged": False, "extraRows": []}),
    "back from a rename": Case(
        "ALTER TABLE users RENAME TO people", [breaks("users")],
        down="ALTER TABLE people RENAME TO users", rollback=RESTORED),
    "back by a rewrite": Case(
        "ALTER TABLE users ALTER email TYPE text",
        down="ALTER TABLE users ALTER email TYPE varchar(50)", rollback=RESTORED),
    "back from an update": Case(
        "UPDATE users SET age = age + 1", [unbatched("users")],
        down="UPDATE users SET age = age - 1", rollback=RESTORED),
    "back from a dropped column of nulls": Case(
        "ALTER TABLE users DROP nickname", [breaks("users")],
        down="ALTER TABLE users ADD nickname text",
        rollback={**RESTORED, "columnOrderChanged": True}),
    "back from an archive": Case(
        "CREATE TABLE archive AS TABLE audit; DROP TABLE audit",
        [loss("audit", 150), breaks("audit")],
        down="CREATE TABLE audit AS TABLE archive; DROP TABLE archive", rollback=RESTORED),
    "back with rows left over": Case(
        "INSERT INTO audit VALUES (1, 1), (2, 2); CREATE TABLE tags ()", down="DROP TABLE tags",
        rollback={**RESTORED, "extraRows": [{"table": "public.audit", "count": 2}]}),
    "back without the column's values": Case(
        "ALTER TABLE users DROP name",
        [loss("users", 150), breaks("users")],
        down="ALTER TABLE users ADD name text", rollback={**RESTORED, "dataRestored": False}),
    "back without the cents": Case(
        "ALTER TABLE users ALTER balance TYPE int",
        [rewrite("users"), loss("users", 180)],
        down="ALTER TABLE users ALTER balance TYPE numeric(10, 2)",
        rollback={**RESTORED, "dataRestored": False}),
    "back by deleting too much": Case(
        "INSERT INTO orders (id, total) VALUES (401, 1)", [not_restored("orders", 5)],
        down="DELETE FROM orders WHERE id > 395", rollback={**RESTORED, "dataRestored": False}),
    "back without the default": Case(
        "ALTER TABLE users ALTER active SET DEFAULT false", [DRIFT],
        down="ALTER TABLE users ALTER active DROP DEFAULT",
        rollback={**RESTORED, "schemaRestored": False}),
    "back with an enum left over": Case(
        "CREATE TYPE plan AS ENUM ('free'); ALTER TABLE users ADD plan plan",
        [DRIFT, REAPPLY_FAILED], down="ALTER TABLE users DROP plan",
        rollback={"schemaRestored": False, "dataRestored": True, "reapplied": False}),
    "a way back that fails": Case(
        "ALTER TABLE users ADD bio text", [DOWN_FAILED], down="ALTER TABLE users DROP biography",
        rollback=dict.fromkeys(RESTORED, False)),
    "a second run that meets its own row": Case(
        "CREATE TABLE tags (); INSERT INTO orders (id, total) VALUES (401, 1)", [REAPPLY_FAILED],
        down="DROP TABLE tags", rollback={**RESTORED, "reapplied": False}),
    "a second run that leaves another schema": Case(
        "ALTER TABLE users ADD CHECK (age > 0) NOT VALID", [DRIFT, REAPPLY_FAILED], down="SELECT 1",
        rollback={"schemaRestored": False, "dataRestored": True, "reapplied": False}),
    "no way back from a failure": Case(
        "ALTER TABLE absent ADD a int", [FAILED], sqlstate="42P01", down="SELECT 1"),
}

CASES = {**COLUMNS, **TYPES, **INDEXES, **CONSTRAINTS, **TABLES, **ROWS, **LOCKS, **PARTITIONS,
         **UNUSUAL, **WAYS_BACK}
