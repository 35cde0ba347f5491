"""Whether a subset's time follows its own size, and not its source's."""
import functools
from collections.abc import Iterator

from managed import Managed
from measure import Result, at_most, interleaved
from support.harness import query

SMALL, LARGE, CHOSEN = 1000, 100_000, 100  # customers, each with 41 rows
EXPECTED = {"public.customers": CHOSEN, "public.orders": 10 * CHOSEN, "public.lines": 30 * CHOSEN,
            "public.products": 500}


def shop(customers: int) -> str:
    return f"""
        CREATE TABLE customers AS SELECT id, md5(id::text)
            FROM generate_series(0, {customers} - 1) id;
        CREATE TABLE products AS SELECT id, md5(id::text) FROM generate_series(0, 499) id;
        CREATE TABLE orders AS SELECT id, id % {customers} AS customer
            FROM generate_series(0, 10 * {customers} - 1) id;
        CREATE TABLE lines AS SELECT id / 3 AS "order",
                (id % 300 + id / (3 * {customers}) * 50) % 500 AS product
            FROM generate_series(0, 30 * {customers} - 1) id;
        ALTER TABLE customers ADD PRIMARY KEY (id);
        ALTER TABLE products ADD PRIMARY KEY (id);
        ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer) REFERENCES customers;
        ALTER TABLE lines ADD FOREIGN KEY ("order") REFERENCES orders,
            ADD FOREIGN KEY (product) REFERENCES products;
        CREATE INDEX ON orders (customer); CREATE INDEX ON lines ("order"); ANALYZE"""


def growth() -> Iterator[Result]:
    """clone_database of one subset from 4 million rows, against the same from 40,000"""
    with Managed() as ours:
        def take(url: str) -> float:
            ms, clone = ours.call("clone_database", sourceDatabaseUrl=url,
                                  subset={"customers": {"where": f"id < {CHOSEN}"}})
            assert {each["table"]: each["rows"] for each in clone["tables"]} == EXPECTED
            for table, count in EXPECTED.items():
                assert query(ours.url(clone), f"SELECT count(*) FROM {table}") == [(count,)]
            ours.delete(clone)
            ours.refill()
            return ms

        urls = {size: ours.url(ours.filled(shop(size))) for size in (SMALL, LARGE)}
        ours.sql("CHECKPOINT")
        ours.settle()
        ms = interleaved(7, {size: functools.partial(take, url) for size, url in urls.items()})
        yield Result("One subset, from 4 million rows", ms[LARGE], "from 40,000", ms[SMALL],
                     at_most(limit=1.5, goal=1.2))
