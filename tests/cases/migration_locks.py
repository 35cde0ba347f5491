"""Locks held or awaited for long, updates that destroy values, and findings of one cause."""
from cases.migration import (RESTORED, Case, Finding, breaks, index_drop, loss, not_restored,
                             rewrite, scan, unbatched, waits)

MANY = 24  # more locked tables than a probe describes in full

# Half of the notes are null, and a tenth blank. `wide` is large enough to be saved apart.
START = """
CREATE TABLE p (id int PRIMARY KEY, label text UNIQUE, rank int);
INSERT INTO p SELECT n, n, n FROM generate_series(1, 120) n;
CREATE INDEX p_rank ON p (rank);
CREATE INDEX "p's other" ON p (rank, id);
CREATE VIEW ranked AS SELECT id FROM p WHERE rank > 0;

CREATE TABLE t (id int PRIMARY KEY, p_id int REFERENCES p ON DELETE CASCADE, n int, s text,
                note text, state text, updated_at timestamptz);
INSERT INTO t SELECT n, n % 120 + 1, n, ' Word ' || md5(n::text),
    CASE WHEN n % 10 = 1 THEN '' WHEN n % 2 = 1 THEN 'note ' || n END,
    (ARRAY['new', 'done', 'failed', 'unknown'])[n % 4 + 1],
    timestamptz '2020-01-01' + n * interval '1 day'
    FROM generate_series(1, 200) n;
CREATE INDEX ON t (p_id);
CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM t;

CREATE TABLE heap (n int, s text);
INSERT INTO heap SELECT n % 30, CASE WHEN n > 20 THEN n END FROM generate_series(1, 120) n;
CREATE TYPE mood AS ENUM ('calm', 'wild');
CREATE TABLE wide (id int PRIMARY KEY, price numeric(8, 2), s text, mood mood, at timestamp);
INSERT INTO wide SELECT n, n / 4.0, md5(n::text), 'calm',
    timestamp '2020-01-01' + n * interval '1 hour'
    FROM generate_series(1, 2000) n;

CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (150);
CREATE TABLE high PARTITION OF parted FOR VALUES FROM (150) TO (900);
INSERT INTO parted SELECT n, n FROM generate_series(1, 300) n;
CREATE INDEX parted_n ON parted (n);
SELECT lo_from_bytea(70000 + n, 'a file') FROM generate_series(1, 3) n;
""" + "".join(f"CREATE TABLE m{n} AS SELECT 1 AS a, 2 AS b;" for n in range(MANY))

ADD = "ALTER TABLE p ADD c int; "
LOCK_MANY = "".join(f"ALTER TABLE m{n} ADD c int; " for n in range(MANY))
VIEW = "CREATE OR REPLACE VIEW ranked AS SELECT id FROM p WHERE rank > 1"
UNRESTORED = {**RESTORED, "dataRestored": False}


def update(sql, lost=None, table="t", **more):
    """An UPDATE of all of a table's rows."""
    return Case(sql, [unbatched(table)] + [loss(table, lost)] * bool(lost), **more)


HELD = {
    "a lock held through an update of another table": Case(
        ADD + "UPDATE t SET n = n + 1", [scan("p")], blames="UPDATE t",
        says="public.t under AccessExclusiveLock on public.p from statement", advises="COMMIT",
        safe=ADD + "UPDATE t SET n = n + 1 WHERE id = 1"),
    "a lock held through a copy of another table": Case(
        "CREATE TABLE notes (id int REFERENCES p); CREATE TABLE kept AS TABLE heap", [scan("p")],
        safe="CREATE TABLE kept AS TABLE heap; CREATE TABLE notes (id int REFERENCES p)"),
    "a views lock held through a scan": Case(
        VIEW + "; SELECT count(*) FROM heap; SELECT sum(n) FROM heap", [scan("ranked")], count=1,
        safe=VIEW + "; COMMIT; SELECT count(*) FROM heap"),
    "a refresh that reads a table": Case(
        "REFRESH MATERIALIZED VIEW total", [rewrite("total")], count=1, says="affects public.t"),
    "a scan after many locks": Case(
        LOCK_MANY + "ALTER TABLE parted ADD c int; SELECT count(*) FROM low", [scan("parted")],
        blames="FROM low", safe=LOCK_MANY + "UPDATE t SET n = 0 WHERE id = 1"),
    "changes to tables that are locked already": Case(
        LOCK_MANY + "TRUNCATE m1; DEALLOCATE ALL; ALTER TABLE m3 DROP b; ALTER TABLE m3 ADD d int",
        [loss("m1", 1), loss("m3", 1), breaks("m3")], blames="TRUNCATE m1"),
    "a column dropped from one of many": Case(
        LOCK_MANY + "ALTER TABLE M3 DROP b; ALTER TABLE m3 ADD d int",
        [loss("m3", 1), breaks("m3")], blames="DROP b"),
}

BATCHES = {
    "update every row": update(
        "UPDATE t SET n = n + 1", advises="COMMIT",
        safe="UPDATE t SET n = n + 1 WHERE id BETWEEN 1 AND 1000"),
    "update through an index": update(
        "UPDATE t SET n = n + 1 WHERE id > 0",
        safe="UPDATE t SET n = n + 1 WHERE id >= 1 AND id < 1001"),
    "backfill through a subquery": update(
        "UPDATE t SET note = 'x' WHERE id IN (SELECT id FROM t WHERE coalesce(note, '') = '')",
        safe="UPDATE t SET note = 'x' WHERE id IN "
             "(SELECT id FROM t WHERE coalesce(note, '') = '' LIMIT 1000)"),
    "batches that never commit": update(
        "DO $$ BEGIN FOR i IN 0..3 LOOP "
        "UPDATE t SET n = n + 1 WHERE id BETWEEN i * 50 + 1 AND i * 50 + 50; END LOOP; END $$"),
    "update every partition": update(
        "UPDATE parted SET n = n + 1", table="parted",
        safe="UPDATE parted SET n = n + 1 WHERE id % 10 = 0"),
    "delete most rows": Case(
        "DELETE FROM t WHERE n > 20", [loss("t", 180), unbatched("t")],
        safe=Case("DELETE FROM t WHERE n > 180", [loss("t", 20)])),
}

LOSSES = {
    "set to null": update(
        "UPDATE t SET n = n + 1 WHERE id = 1; UPDATE t SET s = NULL", 200, blames="SET s",
        says="column s of public.t", safe="UPDATE t SET note = NULL WHERE note = ''"),
    "set some to null": Case(
        "UPDATE t SET s = NULL WHERE n <= 5", [loss("t", 5)],
        safe="UPDATE t SET state = NULL WHERE state = 'unknown'"),
    "set to blank": update(
        "UPDATE t SET note = ''", 80, safe="UPDATE t SET note = '' WHERE note IS NULL"),
    "set to a constant": update(
        "UPDATE t SET state = 'new'", 150,
        safe="UPDATE t SET state = 'over' WHERE state IN ('done', 'failed')"),
    "redact some": Case(
        "UPDATE t SET s = 'removed' WHERE n <= 50", [loss("t", 50)],
        safe="UPDATE t SET s = lower(btrim(s)), updated_at = now() WHERE n <= 50"),
    "redact through a subquery": Case(
        "UPDATE t SET s = 'removed' WHERE p_id IN (SELECT id FROM p WHERE rank > 100)",
        [loss("t", 20)],
        safe=update("UPDATE t SET n = w.place FROM (SELECT id, row_number() OVER (PARTITION BY s) "
                    "AS place FROM t) w WHERE w.id = t.id")),
    "set to null at the commit": Case(
        "CREATE FUNCTION wipe() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN UPDATE t SET s = NULL WHERE id < 4; RETURN NULL; END'; CREATE TABLE jobs (); "
        "CREATE CONSTRAINT TRIGGER wipe AFTER INSERT ON jobs INITIALLY DEFERRED FOR EACH ROW "
        "EXECUTE FUNCTION wipe(); INSERT INTO jobs DEFAULT VALUES", [loss("t", 3)]),
    "erase in a rewrite that keeps the type": Case(
        "ALTER TABLE wide ALTER s TYPE text USING CASE WHEN id > 7 THEN s END",
        [loss("wide", 7), rewrite("wide")]),
    "cut off": update(
        "UPDATE t SET s = left(s, 20)", 200,
        safe=update("UPDATE t SET n = (SELECT count(*) FROM p WHERE p.id = p_id)")),
    "set to null with no key": update(
        "UPDATE heap SET s = NULL", 100, table="heap",
        safe="UPDATE heap SET s = 'none', n = n + 1 WHERE s IS NULL"),
    "set to null and change the type": Case(
        "UPDATE t SET s = NULL WHERE n <= 5; ALTER TABLE t ALTER s TYPE varchar(99)",
        [loss("t", 5), rewrite("t")],
        safe=update("UPDATE t SET id = id + 1000, note = coalesce(note, 'none')")),
    "set to null in a large table": Case(
        "UPDATE wide SET mood = NULL, price = price * 2", [loss("wide", 2000), unbatched("wide")]),
    "round in a large table": Case(
        "ALTER TABLE wide ALTER price TYPE int, ALTER at TYPE date",
        [rewrite("wide"), loss("wide", 1500 + 2000 - 2000 // 24)],
        safe=Case("ALTER TABLE wide ALTER id TYPE bigint, ALTER price TYPE float8, "
                  "ALTER mood TYPE text, ALTER s TYPE uuid USING s::uuid; DROP TYPE mood",
                  [rewrite("wide")])),
    "unlink large objects": Case(
        "CREATE TABLE tags (); SELECT lo_unlink(70001), lo_unlink(70002)",
        [Finding("data_loss", None, 2)], blames="lo_unlink",
        safe="CREATE TABLE tags (); SELECT lo_unlink(lo_create(0))"),
}

TIMEOUTS = {
    "replace a view": Case(VIEW, [waits("ranked")], lock_timeout=False, safe=VIEW),
    "a timeout of an hour": Case(
        "SET lock_timeout = '1h'; " + ADD, [waits("p")], says="more than a minute",
        safe="SET lock_timeout = '1min'; " + ADD),
    "no timeout for many locks": Case(
        LOCK_MANY, [waits("m0")], lock_timeout=False,
        safe=Case(LOCK_MANY, lock_timeout=False, inputs={"lockTimeout": "500ms"})),
    "a migrators timeout of an hour": Case(
        ADD, [waits("p")], lock_timeout=False, inputs={"lockTimeout": "1h"}),
    "a migrators timeout turned off": Case(
        "SET lock_timeout = 0; " + ADD, [waits("p")], inputs={"lockTimeout": "5s"}),
}

INDEX_DROPS = {
    "drop an index": Case(
        "DROP INDEX p_rank", [index_drop("p")], recipe=True,
        safe=Case("DROP INDEX CONCURRENTLY p_rank", transaction=False)),
    "drop two indexes": Case(
        '''DROP INDEX p_rank, "p's other"''', [index_drop("p")], recipe=True,
        safe="DROP INDEX parted_n"),
    "drop an index in a do block": Case(
        "DO $$ BEGIN EXECUTE 'DROP ' || 'INDEX p_rank'; END $$", [index_drop("p")],
        safe="DROP INDEX p_rank; " + ADD + 'DROP INDEX "p\'s other"'),
}

CAUSES = {
    "a delete that cascades": Case(
        "DELETE FROM p", [loss("p", 120), loss("t", 200), unbatched("p"), unbatched("t")], count=2,
        says="public.p lost 120 rows. The statement also affects public.t"),
    "a truncate of many": Case(
        "TRUNCATE " + ", ".join(f"m{n}" for n in reversed(range(MANY))),
        [loss(f"m{n}", 1) for n in range(MANY)], count=1, says=f"public.m{MANY - 1} lost 1 row."),
    "a way back that loses more": Case(
        "ALTER TABLE t DROP s; DELETE FROM t WHERE id = 9",
        [loss("t", 201), breaks("t"), not_restored("t", 2)],
        down="ALTER TABLE t ADD s text; UPDATE t SET state = 'x' WHERE id <= 2",
        rollback=UNRESTORED,
        safe=Case("UPDATE t SET note = 'none', updated_at = now() WHERE note IS NULL",
                  down="SELECT 1", rollback=RESTORED)),
    "a way back that loses more with no key": Case(
        "UPDATE heap SET s = 'none' WHERE s IS NULL", [not_restored("heap", 1)],
        down="UPDATE heap SET s = 'x' WHERE s = '21'", rollback=UNRESTORED,
        safe=Case("UPDATE heap SET s = 'none' WHERE s IS NULL", down="SELECT 1",
                  rollback=RESTORED)),
    "a way back that unlinks": Case(
        "CREATE TABLE tags ()", [Finding("rollback_data_loss", None, 1)],
        down="DROP TABLE tags; SELECT lo_unlink(70001)", rollback=UNRESTORED),
}

CASES = {**HELD, **BATCHES, **LOSSES, **TIMEOUTS, **INDEX_DROPS, **CAUSES}
