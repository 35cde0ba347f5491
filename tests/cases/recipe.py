"""Every kind of saferWay, run for real and compared with the migration that it stands in for.

A second role must see through it what it saw before, and a third must go on seeing nothing.
"""
import contextlib
import dataclasses
import subprocess
import uuid
from pathlib import Path

import psycopg2
import pytest

from support.harness import BIN_DIR, MAJOR, TIMEOUT

# The reader's policy shows it one row of p, and it may read two columns of q. The stranger gets
# all that is made from here on.
START = """
CREATE TABLE p (id int PRIMARY KEY, tenant text, s text, n int);
INSERT INTO p SELECT n, CASE n WHEN 7 THEN '{reader}' END,
    CASE WHEN n % 2 = 0 THEN n::text ELSE '' END, n FROM generate_series(1, 2500) n;
ALTER TABLE p ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON p TO {reader} USING (tenant = current_user);
GRANT SELECT, UPDATE ON p TO {reader};

CREATE TABLE q (a int, "B b" text, found text, p_id int, secret text, PRIMARY KEY ("B b", a));
INSERT INTO q SELECT n / 3, n % 3, n, n, 'hush' FROM generate_series(1, 2500) n;
GRANT SELECT (a, found) ON q TO {reader};

CREATE TABLE heap (n int, span int4range, slot int4range);
INSERT INTO heap SELECT n, int4range(n, n + 1), '[1,2)' FROM generate_series(1, 300) n;
CREATE INDEX heap_n ON heap (n);
GRANT SELECT ON heap TO PUBLIC;

CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (1200);
CREATE TABLE high PARTITION OF parted FOR VALUES FROM (1200) TO (9000);
INSERT INTO parted SELECT n, n FROM generate_series(1, 2500) n;
GRANT USAGE ON SCHEMA public TO {reader}, {stranger};
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {stranger};
"""
PROBES = ["SELECT count(*), min(id) FROM p", "UPDATE p SET tenant = tenant RETURNING id",
          "DELETE FROM p", "SELECT count(a), count(found) FROM q", "SELECT secret FROM q",
          "SELECT count(*) FROM heap", "SELECT count(*) FROM parted"]


@dataclasses.dataclass
class Recipe:
    up: str
    code: str  # of the finding whose saferWay is run
    setup: str = ""
    before: str = ""  # what is left of the migration, or what the recipe's comments ask for
    after: str = ""
    same_schema: bool = True
    same_rows: list = ("p", "q", "heap", "parted")  # tables, or queries in parentheses
    since: int = 13  # the first major that takes the migration
    advised_since: int = 13  # the first on which there is a safer way
    batches: str = None  # the table that it fills, with 2,500 rows


def retype(table, column, change, **more):
    """The last comment's steps: the successor takes the old column's place."""
    return Recipe(f"ALTER TABLE {table} ALTER {column} {change}", "table_rewrite", **{
        "after": f"ALTER TABLE {table} DROP {column}; "
                 f"ALTER TABLE {table} RENAME {column}_new TO {column}",
        "same_schema": False, "batches": table, **more})


def rename(sql, **more):
    return Recipe(sql, "breaks_running_code", before=sql, same_schema=False, **more)


def none(up, code, **more):
    return Recipe(up, code, advised_since=99, **more)


BUILD, SCAN, REWRITE = "blocking_index_build", "blocking_scan", "table_rewrite"
UNBATCHED, INDEX_DROP = "unbatched_update", "blocking_index_drop"
ADD_CHECK = "ALTER TABLE p ADD CONSTRAINT c CHECK (n > 0) NOT VALID"
VIEW = "ALTER TABLE {0} RENAME TO {0}2; CREATE VIEW {0} AS SELECT * FROM {0}2"
LOOSE = """CREATE TABLE loose (id int NOT NULL CHECK (id >= 9000 AND id < 9999), n int);
           INSERT INTO loose SELECT 9000 + n, n FROM heap"""
ATTACH = "ALTER TABLE parted ATTACH PARTITION loose FOR VALUES FROM (9000) TO (9999)"

RECIPES = {name.replace(" ", "-"): recipe for name, recipe in {
    "rename under row security": rename("ALTER TABLE p RENAME TO p2", advised_since=15),
    "rename with column grants": rename("ALTER TABLE q RENAME TO q2"),
    "rename with a grant to public": rename("ALTER TABLE heap RENAME TO heap2"),
    "rename a table and its column": rename(
        "ALTER TABLE q RENAME TO q2; ALTER TABLE q2 RENAME found TO lost"),
    "move to another schema": rename("CREATE SCHEMA s; ALTER TABLE q SET SCHEMA s"),
    "rename the schema": none("ALTER SCHEMA s RENAME TO t", "breaks_running_code",
                              setup="CREATE SCHEMA s; CREATE TABLE s.x AS SELECT 1"),
    "a view past row security": Recipe(
        VIEW.format("p"), "row_security_bypassed", advised_since=15, same_schema=False,
        before=VIEW.format("p") + "; GRANT SELECT, UPDATE ON p TO {reader}; "
                                  "REVOKE ALL ON p FROM {stranger}"),
    "a view without the grants": Recipe(
        VIEW.format("q"), "breaks_running_code", same_schema=False,
        before=VIEW.format("q") + "; REVOKE ALL ON q FROM {stranger}"),

    "convert to nulls": retype("p", "s", "TYPE int USING NULLIF(s, '')::int"),
    "convert by a key of two columns": retype(
        "q", "found", "SET DATA TYPE bigint USING found::int"),
    "convert among other actions": retype(
        "p", "s", "SET STATISTICS 5, ALTER COLUMN s TYPE text[] USING ARRAY[s, ',;'] -- both\n"
                  ", ALTER n SET STATISTICS 5"),
    "convert with no key": retype("heap", "n", "TYPE bigint", batches=None),
    "convert a partitioned table": retype("parted", "n", "TYPE numeric(8, 1)"),
    "convert the key": retype("p", "id", "TYPE bigint"),
    "convert out of sight": none(
        "DO $$ BEGIN EXECUTE 'ALTER TABLE p ALTER n ' || 'TYPE text USING -n'; END $$", REWRITE),
    "convert beside a column of the new name": none(
        "ALTER TABLE p ALTER n TYPE bigint", REWRITE, setup="ALTER TABLE p ADD n_new int"),
    "convert to a domain": none("ALTER TABLE p ALTER n TYPE positive", REWRITE,
                                setup="CREATE DOMAIN positive AS int CHECK (VALUE > 0)"),

    "a default that may be null": Recipe(
        "ALTER TABLE p ADD x int DEFAULT CASE WHEN random() > 2 THEN 1 END", REWRITE, batches="p"),
    "a default with constraints": Recipe(
        "ALTER TABLE q ADD x text COLLATE \"C\" NOT NULL UNIQUE CHECK (x <> '') "
        "DEFAULT gen_random_uuid()", REWRITE, batches="q",
        same_rows=["(SELECT count(DISTINCT x) FROM q)"]),
    "a new key": Recipe("ALTER TABLE heap ADD id uuid PRIMARY KEY DEFAULT gen_random_uuid()",
                        REWRITE, same_rows=["(SELECT count(DISTINCT id) FROM heap)"]),
    "a default beside an identity": none(
        "ALTER TABLE p ADD x float DEFAULT random(), ADD y int GENERATED ALWAYS AS IDENTITY",
        REWRITE),

    "an index": Recipe("CREATE UNIQUE INDEX ON p (n DESC) INCLUDE (s) WHERE n > 5", BUILD),
    "an index before a rename": Recipe(
        "CREATE INDEX i ON p (n); ALTER TABLE p RENAME n TO m", BUILD,
        before="ALTER TABLE p RENAME n TO m"),
    "a unique constraint": Recipe("ALTER TABLE p ADD UNIQUE (n) DEFERRABLE", BUILD),
    "a unique new column": Recipe("ALTER TABLE p ADD x int UNIQUE", BUILD,
                                  before="ALTER TABLE p ADD x int"),
    "a primary key": Recipe("ALTER TABLE heap ADD PRIMARY KEY (n)", BUILD),
    "a partitioned index": Recipe("CREATE INDEX ON parted (n)", BUILD),
    "a partition that has its index": Recipe("CREATE INDEX ON parted (n)", BUILD,
                                             setup="CREATE INDEX ON low (n)"),
    "a partition that needs an index": Recipe(ATTACH, BUILD, setup=LOOSE, after=ATTACH),
    "reindex": Recipe("REINDEX INDEX heap_n", BUILD),
    "another collation": Recipe(
        'ALTER TABLE p ALTER s TYPE text COLLATE "POSIX"', BUILD, setup="CREATE INDEX i ON p (s)",
        before='DROP INDEX i; ALTER TABLE p ALTER s TYPE text COLLATE "POSIX"'),
    "an exclusion constraint": none(
        "ALTER TABLE heap ADD EXCLUDE USING gist (span WITH &&)", BUILD),
    "a primary key without overlaps": none(
        "ALTER TABLE heap ADD PRIMARY KEY (slot, span WITHOUT OVERLAPS)", BUILD, since=18),
    "a unique key without overlaps": none(
        "ALTER TABLE heap ADD UNIQUE (slot, span WITHOUT OVERLAPS)", BUILD, since=18),
    "an invalid index": Recipe("CREATE UNIQUE INDEX CONCURRENTLY ON p (s)", "invalid_index",
                               same_schema=False),

    "a check": Recipe("ALTER TABLE p ADD CHECK (n > 0) NO INHERIT", SCAN),
    "a partitioned check": Recipe("ALTER TABLE parted ADD CHECK (n > 0)", SCAN),
    "a foreign key": Recipe(
        "ALTER TABLE q ADD FOREIGN KEY (p_id) REFERENCES p ON DELETE CASCADE DEFERRABLE", SCAN),
    "a partitioned foreign key": Recipe(
        "ALTER TABLE parted ADD FOREIGN KEY (n) REFERENCES p", SCAN, advised_since=18),
    "enforce a foreign key": Recipe(
        "ALTER TABLE q ALTER CONSTRAINT k ENFORCED", SCAN, since=18,
        setup="ALTER TABLE q ADD CONSTRAINT k FOREIGN KEY (p_id) REFERENCES p NOT ENFORCED"),
    "validate under the lock": Recipe(
        ADD_CHECK + "; ALTER TABLE p VALIDATE CONSTRAINT c", SCAN, before="BEGIN; " + ADD_CHECK),
    "not null": Recipe("ALTER TABLE p ALTER n SET NOT NULL", SCAN),
    "a partitioned not null": Recipe("ALTER TABLE parted ALTER n SET NOT NULL", SCAN),
    "a named not null": Recipe("ALTER TABLE p ADD CONSTRAINT known NOT NULL n", SCAN, since=18),
    "a row that is not null": Recipe(
        "ALTER TABLE heap ALTER r SET NOT NULL", SCAN,
        setup="CREATE TYPE pair AS (a int, b int); ALTER TABLE heap ADD r pair DEFAULT '(1,)'"),
    "a backfill under the lock": Recipe(
        "ALTER TABLE p ADD x int; UPDATE p SET x = n", SCAN,
        before="BEGIN; ALTER TABLE p ADD x int", batches="p"),
    "a backfill under another lock": Recipe(
        "ALTER TABLE heap ADD x int; UPDATE parted SET n = -n", SCAN,
        before="BEGIN; ALTER TABLE heap ADD x int", batches="parted"),
    "an update with a join": Recipe(
        "UPDATE public.q AS r SET p_id = (SELECT max(n) FROM heap WHERE n <= r.a) + p.n -- both\n"
        "FROM p WHERE p.id = r.p_id OR p.id = -r.a -- all", UNBATCHED, batches="q"),
    "a delete": Recipe("DELETE FROM p WHERE n > 100 OR s = '' AND n <> 7", UNBATCHED),
    "an update of the key": none("UPDATE p SET id = -id", UNBATCHED),
    "an update that reads its table": none(
        "UPDATE p SET n = n - (SELECT min(n) FROM p)", UNBATCHED),
    "an index drop": Recipe("DROP INDEX heap_n", INDEX_DROP),
    "a lock timeout": Recipe("ALTER TABLE p ADD x int", "missing_lock_timeout",
                             after="ALTER TABLE p ADD x int"),
}.items()}


class RecipeRunner:
    def __init__(self, home, mcp, roles):
        self.home, self.mcp, self.roles = home, mcp, roles
        self.major = getattr(home, "major", MAJOR)
        self.program = Path(home.env.get("PGSANDBOX_POSTGRES_BIN_DIR", BIN_DIR)) / "psql"

    def psql(self, box, script):
        return subprocess.run([self.program, "-Xq", "-v", "ON_ERROR_STOP=1", box.url()],
                              input=script, text=True, capture_output=True, timeout=TIMEOUT)

    def apply(self, box, script):
        done = self.psql(box, script)
        assert done.returncode == 0, done.stderr + script

    @contextlib.contextmanager
    def start(self, setup=""):
        with self.mcp.sandbox() as box:
            self.apply(box, START.format(**self.roles) + setup)
            yield box

    def advice(self, box, up, code):
        findings = box.ok("check_migration", sql=up, failOn="never")["findings"]
        return next(each["saferWay"] for each in findings if each["code"] == code)

    def admin(self, box, sql):
        return self.home.admin(sql, dbname=box.name)

    def seen_by_others(self, box):
        def answer(role, sql):
            try:
                return self.admin(box, f"BEGIN; SET ROLE {self.roles[role]}; {sql}")
            except psycopg2.errors.InsufficientPrivilege:
                return "denied"
        return {(role, sql): answer(role, sql) for role in self.roles for sql in PROBES}

    def rows(self, box, sources):
        return [self.admin(box, f"SELECT md5(string_agg(r, '' ORDER BY r)) "
                                f"FROM (SELECT to_jsonb(t)::text AS r FROM {source} t) each")
                for source in sources]

    def run(self, case):
        if self.major < case.since:
            pytest.skip(f"the migration needs Postgres {case.since}")
        with self.start(case.setup) as box:
            recipe = self.advice(box, case.up, case.code)
            assert (recipe is not None) == (self.major >= case.advised_since), recipe
            if recipe is None:
                return
            rights = self.seen_by_others(box)
            assert rights["reader", PROBES[0]] == [(1, 7)]
            assert rights["stranger", PROBES[0]] == "denied"
            script = f"{case.before.format(**self.roles)};\n{recipe}\n{case.after};\n"
            if case.code == "invalid_index":
                assert self.psql(box, case.up).returncode != 0
            else:
                self.check_is_safer(box, script, case)
            self.apply(box, script)
            assert self.seen_by_others(box) == rights, recipe
            assert self.admin(box, "SELECT 1 FROM pg_index WHERE NOT indisvalid") == []
            if case.batches:
                assert self.admin(box, f"SELECT count(*) FROM {case.batches} GROUP BY xmin::text "
                                       "ORDER BY 1") == [(500,), (1000,), (1000,)]
            self.compare_with_migration(box, case)

    def check_is_safer(self, box, script, case):
        result = box.ok("check_migration", sql=script, transaction=False, failOn="never")
        found = {each["code"] for each in result["findings"]}
        assert not found & {case.code, BUILD, SCAN, REWRITE, "migration_failed"}, result["findings"]

    def compare_with_migration(self, box, case):
        """Where the recipe keeps an old name in use, the rows are compared with the start's."""
        with self.start(case.setup) as plain:
            if case.code in (BUILD, SCAN, REWRITE, UNBATCHED, INDEX_DROP, "missing_lock_timeout"):
                self.apply(plain, case.up)
            assert self.rows(box, case.same_rows) == self.rows(plain, case.same_rows)
            if case.same_schema:
                assert box.ok("schema_digest")["checksum"] == plain.ok("schema_digest")["checksum"]


@contextlib.contextmanager
def open_recipes(home):
    roles = {name: f"{name}_{uuid.uuid4().hex[:8]}" for name in ("reader", "stranger")}
    home.admin("CREATE ROLE {reader}; CREATE ROLE {stranger}".format(**roles))
    try:
        with home.mcp() as mcp:
            yield RecipeRunner(home, mcp, roles)
    finally:
        home.admin("DROP ROLE {reader}, {stranger}".format(**roles))
