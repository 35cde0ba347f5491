"""A sandbox from a template, against CREATE DATABASE and pg_restore on a stock cluster."""
import itertools
import subprocess
import sys

from harness import BIN_DIR, Home, Mcp, Server, query
from measure import interleaved, report, tables

ROUNDS = 5
HUNDRED_MB = """
CREATE TABLE big (id bigint PRIMARY KEY, name text, body text);
INSERT INTO big
    SELECT n, md5(n::text), repeat(md5((-n)::text), 4) FROM generate_series(1, 400000) n;
CREATE INDEX ON big (name);
"""


def compare(home: Home, mcp: Mcp, stock: Server, name: str, sql: str) -> bool:
    with mcp.sandbox() as source:
        query(source.url(), sql)
        source.ok("create_template_from_sandbox", templateName=name)
    numbers = itertools.count()
    methods: set[str] = set()

    def native() -> None:
        methods.add(mcp.ok("create_sandbox_from_template", templateName=name)["method"])

    def restore() -> None:
        database = f"copy_{name}_{next(numbers)}".replace("-", "_").lower()
        stock.sql(f"CREATE DATABASE {database}")
        subprocess.run([BIN_DIR / "pg_restore", "--no-owner", "--no-acl", "--single-transaction",
                        "-d", stock.url(database=database),
                        home.state / "templates" / "local" / f"{name}.dump"], check=True)

    ms = interleaved(ROUNDS, native=native, restore=restore)
    ratio = ms["restore"] / ms["native"]
    return report(f"pg_restore against a template, {name}",
                  f"{ms['restore']:.0f} ms / {ms['native']:.0f} ms = {ratio:.1f}",
                  "at least 4", ratio >= 4 and methods == {"native"})


def main() -> bool:
    with Home() as home, home.mcp() as mcp, Server(settings=["fsync=on"]) as stock:
        return all([compare(home, mcp, stock, "200-tables", tables(200)),
                    compare(home, mcp, stock, "100-MB", HUNDRED_MB)])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
