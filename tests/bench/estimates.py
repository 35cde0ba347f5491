"""check_migration's estimatedSeconds, against the time that each statement takes on the source."""
import contextlib
from collections.abc import Iterator

import psycopg2

from managed import Managed
from measure import Result, at_most, figure, timed
from support.profiles import configure_sources

SIZES = [1_000_000, 10_000_000]
TABLE = """CREATE TABLE orders (id bigint PRIMARY KEY, email text, total int, note text,
                                placed timestamptz)"""
ROWS = """INSERT INTO orders SELECT n, md5(n::text) || '@example.com', n % 1000, 'note ' || n, now()
          FROM generate_series(1, {}) n"""
WORK = {
    "scan": "ALTER TABLE orders ADD CHECK (total IS DISTINCT FROM -1)",
    "index of text": "CREATE INDEX ON orders (email)",
    "index of numbers": "CREATE INDEX ON orders (id)",
    "rewrite": "ALTER TABLE orders ALTER total TYPE bigint",
    "backfill": "ALTER TABLE orders ADD paid boolean; UPDATE orders SET paid = true",
}


def at_size(ours: Managed, rows: int) -> Iterator[Result]:
    start, source = ours.filled(TABLE), ours.filled(TABLE)
    configure_sources(ours.home, {"prod": ours.url(source)})
    with contextlib.closing(psycopg2.connect(ours.url(source))) as connection, \
            ours.serve() as agent:
        cursor = connection.cursor()
        connection.autocommit = True
        cursor.execute(ROWS.format(rows))
        cursor.execute("VACUUM ANALYZE orders")
        connection.autocommit = False
        for name, sql in WORK.items():
            ours.sql("CHECKPOINT")
            _, envelope = agent.call("check_migration", databaseId=start["databaseId"], sql=sql,
                                     source="prod", failOn="never")
            estimate = envelope["result"]["findings"][0]["estimatedSeconds"]
            least, most = estimate["min"] * 1000, estimate["max"] * 1000
            true = timed(lambda: cursor.execute(sql))
            connection.rollback()
            yield Result(f"{name.capitalize()}, {rows:,} rows", [true], "estimate's max", [most],
                         at_most(limit=1, goal=1), note=f"The estimate's min: {figure(least)} ms",
                         flaw="it was quicker than the estimate's min" if true < least else "")
    ours.delete(start)
    ours.delete(source)


def hold() -> Iterator[Result]:
    """estimatedSeconds holds the true time of blocking work, at 1 and 10 million rows"""
    with Managed() as ours:
        for rows in SIZES:
            yield from at_size(ours, rows)
