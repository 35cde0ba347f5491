"""check_migration, against the same migration on a sandbox from the same template."""
import contextlib
import time
from collections.abc import Iterator

import psycopg2

from managed import Managed
from measure import Result, at_most, interleaved

ROUNDS, TABLES, ROWS = 5, 500, 1_000_000
LARGE = f"""
CREATE TABLE big (id int PRIMARY KEY, name text, n int, price numeric(10,2), at timestamptz);
INSERT INTO big SELECT n, md5(n::text), n, n % 10000 / 100.0, now() - n * interval '1 second'
    FROM generate_series(1, {ROWS}) n;
"""


def many(count: int) -> tuple[str, str]:
    """Tables of ten rows, and a migration that adds a column to each."""
    return ("".join(f"CREATE TABLE t{n} (id int PRIMARY KEY, name text, at timestamptz);"
                    f"INSERT INTO t{n} SELECT n, n, now() FROM generate_series(1, 10) n;"
                    for n in range(count)),
            "".join(f"ALTER TABLE t{n} ADD extra int;\n" for n in range(count)))


def make_template(ours: Managed, name: str, script: str) -> None:
    source = ours.filled(script)
    ours.ok("create_template_from_sandbox", databaseId=source["databaseId"], templateName=name)
    ours.delete(source)


def checked(ours: Managed, template: str, sql: str, expected: list[tuple]) -> float:
    ms, result = ours.call("check_migration", templateName=template, sql=sql, lockTimeout="5s",
                           failOn="never")
    assert [(each["code"], each.get("count")) for each in result["findings"]] == expected, result
    assert [each["code"] for each in result["notChecked"]] == ["rollback"], result
    return ms


def bare(ours: Managed, template: str, sql: str) -> tuple[float, float]:
    """The time to make and remove a copy, and that of the migration on it, in one transaction."""
    copy_ms, sandbox = ours.call("create_sandbox_from_template", templateName=template)
    url, start = ours.url(sandbox), time.perf_counter()
    with contextlib.closing(psycopg2.connect(url)) as conn, conn, conn.cursor() as cursor:
        for statement in sql.splitlines():
            cursor.execute(statement)
    run_ms = 1000 * (time.perf_counter() - start)
    return copy_ms + ours.delete(sandbox), run_ms


def many_tables() -> Iterator[Result]:
    """check_migration of 500 ALTER TABLE on 500 tables, against a copy and the bare migration"""
    with Managed(PGSANDBOX_POOL_SIZE="0") as ours:
        (start, sql), (small_start, small_sql) = many(TABLES), many(TABLES // 5)
        make_template(ours, "many", start)
        make_template(ours, "few", small_start)
        ms = interleaved(ROUNDS, {"many": lambda: checked(ours, "many", sql, []),
                                  "few": lambda: checked(ours, "few", small_sql, []),
                                  "bare": lambda: sum(bare(ours, "many", sql))})
        what = f"check_migration, {TABLES} tables"
        yield Result(what, ms["many"], "copy, migrate", ms["bare"], at_most(limit=6, goal=3))
        yield Result(what, ms["many"], f"{TABLES // 5} tables", ms["few"], at_most(limit=7, goal=5))


def million_rows() -> Iterator[Result]:
    """check_migration of a type change on a million rows, against the bare migration"""
    rewrite = ("table_rewrite", None)
    with Managed(PGSANDBOX_POOL_SIZE="0") as ours:
        make_template(ours, "big", LARGE)
        for what, change, expected in (
                ("widen", "n TYPE bigint", [rewrite]),
                ("round", "price TYPE int", [("data_loss", ROWS // 100 * 99), rewrite])):
            sql = f"ALTER TABLE big ALTER {change}"
            ms = interleaved(ROUNDS, {"ours": lambda: checked(ours, "big", sql, expected),
                                      "bare": lambda: bare(ours, "big", sql)[1]})
            yield Result(f"check_migration, {what} a million rows", ms["ours"], "bare", ms["bare"],
                         at_most(limit=4, goal=3))
