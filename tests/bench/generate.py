"""generate_rows, against an INSERT that someone wrote for the same table."""
import re
import threading
from collections.abc import Iterator
from pathlib import Path

from managed import Managed
from measure import Result, at_most, interleaved
from support.harness import descendants, postmasters, query

ROWS, ROUNDS = 1_000_000, 3
TABLES = """
CREATE TABLE shops (id serial PRIMARY KEY, name text NOT NULL);
INSERT INTO shops (name) SELECT 'shop ' || n FROM generate_series(1, 1000) n;
CREATE TABLE customers (id bigserial PRIMARY KEY, email text NOT NULL UNIQUE, name text NOT NULL,
    status text NOT NULL CHECK (status IN ('new', 'active', 'closed')), balance numeric(10,2),
    created_at timestamptz NOT NULL, updated_at timestamptz NOT NULL);
CREATE TABLE orders (id bigserial PRIMARY KEY, shop_id int NOT NULL REFERENCES shops,
    quantity int NOT NULL CHECK (quantity > 0), price numeric(10,2) NOT NULL, note text,
    created_at timestamptz NOT NULL);
"""
BY_HAND = {
    "customers": """(email, name, status, balance, created_at, updated_at)
        SELECT 'user' || n || '@example.com', 'User ' || n, (ARRAY['new', 'active'])[1 + n % 2],
               n % 10000 / 100.0, now() - n * interval '1 second', now()""",
    "orders": """(shop_id, quantity, price, note, created_at)
        SELECT 1 + n % 1000, 1 + n % 5, n % 10000 / 100.0, 'note ' || n,
               now() - n * interval '1 second'""",
}


def insert(ours: Managed, table: str, rows: int, by_hand: bool = False) -> float:
    sandbox = ours.filled(TABLES)
    ours.refill()
    if by_hand:
        ms, _ = ours.call("run_sql", databaseId=sandbox["databaseId"], timeoutSeconds=600, sql=(
            f"INSERT INTO {table} {BY_HAND[table]} FROM generate_series(1, {rows}) n"))
    else:
        ms, _ = ours.call("generate_rows", databaseId=sandbox["databaseId"], tables={table: rows})
    assert query(ours.url(sandbox), f"SELECT count(*) FROM {table}") == [(rows,)]
    ours.delete(sandbox)
    ours.refill()
    return ms


def peak_mib(ours: Managed, rows: int) -> float:
    """The most private memory that a SQL worker or a backend has while it fills `orders`."""
    peak, done = 0, threading.Event()
    (postmaster,) = postmasters(ours.home.path)

    def watch():
        nonlocal peak
        while not done.wait(0.02):
            for pid in {**descendants(postmaster), **descendants(ours.mcp.process.pid)}:
                try:
                    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
                except OSError:
                    continue
                peak = max(peak, int(found[1]) if found else 0)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        insert(ours, "orders", rows)
    finally:
        done.set()
        watcher.join()
    return peak / 1024


def million_rows() -> Iterator[Result]:
    """generate_rows of a million rows, against INSERT ... SELECT, and its memory"""
    with Managed() as ours:
        ours.settle()
        for table in BY_HAND:
            ms = interleaved(ROUNDS, {"ours": lambda: insert(ours, table, ROWS),
                                      "hand": lambda: insert(ours, table, ROWS, True)}, warm_up=0)
            yield Result(f"generate_rows, a million {table}", ms["ours"], "by hand", ms["hand"],
                         at_most(limit=2, goal=2))
        yield Result("Memory for a million rows", [peak_mib(ours, ROWS)], "100,000 rows",
                     [peak_mib(ours, ROWS // 10)], at_most(limit=1.5, goal=1.1), unit="MiB")
