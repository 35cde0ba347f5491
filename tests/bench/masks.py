"""A masked clone, against a plain clone of the same source."""
import functools
from collections.abc import Iterator

from managed import Managed
from measure import Result, at_most, interleaved
from support.harness import Home, query
from support.profiles import configure_sources

ROUNDS = 5
CUSTOMERS = """
CREATE TABLE customers (id bigint PRIMARY KEY, email text UNIQUE, name text, phone text,
                        born_on date, created_at timestamptz, settings jsonb);
CREATE TABLE orders (id bigint PRIMARY KEY, customer bigint REFERENCES customers, total numeric,
                     state text CHECK (state IN ('open', 'paid')), note text);
INSERT INTO customers
    SELECT n, word || n || '@example.com', initcap(word) || ' Miller', '+1 555 ' || 1000000 + n,
           date '1960-01-01' + n % 15000, now(), jsonb_build_object('city', word, 'visits', n % 90)
    FROM generate_series(1, 200000) n,
         translate(left(md5(n::text), 7), '0123456789', 'ghiklmnopr') word;
INSERT INTO orders
    SELECT n, 1 + n % 200000, n % 9999 / 100.0, 'paid',
           'Please leave it with the neighbour at ' || n
    FROM generate_series(1, 400000) n;
CREATE INDEX ON orders (customer);
"""
CHECK = """
SELECT count(*), bool_and(name LIKE '% Miller') FROM orders JOIN customers c ON c.id = customer
"""


def clone() -> Iterator[Result]:
    """clone_database of 600,000 rows with a mask, against the same without"""
    with Managed() as source, Home() as settings:
        url = source.url(source.filled(CUSTOMERS))
        query(url, "VACUUM")
        configure_sources(settings, {"plain": url, "masked": {"url": url, "mask": {}}})
        with Managed(PGSANDBOX_CONFIG=settings.env["PGSANDBOX_CONFIG"]) as ours:
            def sample(name: str) -> float:
                ms, sandbox = ours.call("clone_database", source=name)
                assert query(ours.url(sandbox), CHECK) == [(400000, name == "plain")]
                ours.delete(sandbox)
                ours.settle()
                return ms

            ms = interleaved(ROUNDS, {name: functools.partial(sample, name)
                                      for name in ("masked", "plain")})
    yield Result("Masked clone of 600,000 rows", ms["masked"], "plain clone", ms["plain"],
                 at_most(limit=2, goal=2))
