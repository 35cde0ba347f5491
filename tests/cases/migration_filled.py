"""Migrations of tables that are empty, and so get generated rows."""
from cases.migration import RESTORED, Case, about, build, loss, rewrite, scan, unbatched

START = """
CREATE TABLE teams (id int PRIMARY KEY);
CREATE TABLE users (id int PRIMARY KEY, email text NOT NULL UNIQUE, name text, active boolean,
                    team int REFERENCES teams, visits int CHECK (visits > 40000));
CREATE TABLE schema_migrations (version int PRIMARY KEY);
"""
depends = about("depends_on_data")
USERS = "ALTER TABLE users "

CASES = {
    "not null": Case(
        USERS + "ALTER name SET NOT NULL", [scan("users"), depends("users")],
        safe=USERS + "ALTER email DROP NOT NULL"),
    "a unique index": Case(
        "CREATE UNIQUE INDEX CONCURRENTLY ON users (active)", [depends("users")],
        transaction=False, says="the same key as another in users_active_idx",
        safe=Case("CREATE INDEX CONCURRENTLY ON users (active)", transaction=False)),
    "a unique index that they pass": Case(
        "CREATE UNIQUE INDEX ON users (lower(email))",
        [build("users"), depends("users", note=True)]),
    "a narrower type": Case(
        USERS + "ALTER visits TYPE smallint", [rewrite("users"), depends("users")],
        unseen=["empty_table"],
        safe=Case(USERS + "ALTER visits TYPE bigint", [rewrite("users")])),
    "a key that is taken": Case(
        "INSERT INTO teams VALUES (1)", [depends("teams")], unseen=["empty_table"],
        says="With generated rows, and not without them",
        safe="INSERT INTO schema_migrations VALUES (1); CREATE TABLE tags ()"),
    "a way back that only they fail": Case(
        "CREATE TABLE tags ()", [depends("users")], rollback=RESTORED,
        down="DROP TABLE tags; " + USERS + "ADD x int NOT NULL; " + USERS + "DROP x"),
    "lost rows": Case(
        "DELETE FROM users", [loss("users", 100), unbatched("users")], says="were generated"),
}
