"""A migrator's own tables are passed over, and an application's tables of like names are not."""
from cases.migration import Case, loss

SQITCH = ["changes", "dependencies", "events", "projects", "releases", "tags"]
HISTORIES = [*(f"sqitch.{name}" for name in SQITCH), "schemaversions", '"SchemaVersions"',
             '"VersionInfo"', "aerich"]
START = "CREATE SCHEMA sqitch;" + "".join(
    f"CREATE TABLE {name} AS SELECT n FROM generate_series(1, 2) n;"
    for name in [*HISTORIES, "events"])

CASES = {
    "delete from a table named like one of sqitch": Case(
        "DELETE FROM events WHERE n = 1", [loss("events", 1)],
        safe="CREATE TABLE fresh (); " + "; ".join(
            f"DELETE FROM {name} WHERE n = 1" for name in HISTORIES)),
}
