"""Measures the speed of pgsandbox. docs/internals/performance.md gives each row's method.

Each line has a limit, which guards against regression, and a goal, which is only reported. Exits
with 1 if a line is past its limit, and with 2 if a row gave a wrong result or could not be run.
"""
import argparse
import os
import platform
import signal
import sys
import time
import traceback

import command
import dedicated
import estimates
import generate
import leases
import lifecycle
import masks
import migration
import peers
import release
import replies
import scale
import schema
import subset
import templates
from measure import Skipped
from support.harness import MAJOR

ROWS = {
    "create": lifecycle.create,
    "burst": lifecycle.burst,
    "cli": lifecycle.cli,
    "template-tables": templates.many_tables,
    "template-data": templates.much_data,
    "mask": masks.clone,
    "delete": lifecycle.delete,
    "dedicated": dedicated.create,
    "reflink": dedicated.fork,
    "with-database": release.with_database,
    "release": release.create_and_delete,
    "leases": leases.each_test,
    "many-leases": leases.many,
    "select": peers.select_one,
    "rows": peers.select_rows,
    "spawn": peers.spawn,
    "memory": peers.memory,
    "brief": replies.brief,
    "command": command.start_up,
    "pgbench": command.queries,
    "generate": generate.million_rows,
    "check-tables": migration.many_tables,
    "check-rows": migration.million_rows,
    "estimates": estimates.hold,
    "schema": schema.growth,
    "subset": subset.growth,
    "scale": scale.crowded,
}
COLUMNS = {"What": 42, "n": 4, "Median (p95)": 19, "Against": 16, "Its median (p95)": 19,
           "Ratio": 15, "Limit": 21, "Goal": 0}
ROW_SECONDS = 900  # only bounds a hang


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="rows:\n" + "\n".join(f"  {name:<18}{row.__doc__}" for name, row in ROWS.items()))
    parser.add_argument("rows", nargs="*", metavar="ROW", help="by default, all")
    parser.add_argument("--markdown", action="store_true", help="print the table as the docs do")
    arguments = parser.parse_intermixed_args()
    for name in arguments.rows:
        if name not in ROWS:
            parser.error(f"there is no row \"{name}\"; choose from {', '.join(ROWS)}")
    return arguments


def print_line(cells: list[str], markdown: bool) -> None:
    print(f"| {' | '.join(cells)} |" if markdown else
          " ".join(cell.ljust(width) for cell, width in zip(cells, COLUMNS.values())), flush=True)


def give_up(*_) -> None:
    raise TimeoutError(f"the row took more than {ROW_SECONDS} s")


def main() -> int:
    arguments, status, notes, start = parse_arguments(), 0, [], time.monotonic()
    for name in [name for name in os.environ if name.startswith("PG") and "SANDBOX" not in name]:
        del os.environ[name]  # libpq's, which could steer a connection to another server
    signal.signal(signal.SIGALRM, give_up)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the clusters are stopped
    print(f"Postgres {MAJOR}, Linux {platform.release().split('-')[0]}, "
          f"{len(os.sched_getaffinity(0))} {platform.machine()} cores, "
          f"load {os.getloadavg()[0]:.1f} at the start.\n")
    print_line(list(COLUMNS), arguments.markdown)
    if arguments.markdown:
        print("|---" * len(COLUMNS) + "|")
    for name in arguments.rows or ROWS:
        signal.alarm(ROW_SECONDS)
        try:
            for result in ROWS[name]():
                print_line(result.cells(), arguments.markdown)
                notes += [f"- {result.what}: {text}." for text in (result.flaw, result.note)
                          if text]
                status = max(status, int(not result.passes()))
        except Skipped as reason:
            notes.append(f"- The row {name} was skipped: {reason}.")
        except Exception:
            traceback.print_exc()
            notes.append(f"- The row {name} FAILED.")
            status = 2
    print("", *notes, f"- The run took {time.monotonic() - start:.0f} s.", sep="\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
