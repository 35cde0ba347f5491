"""Statements that an ordinary sandbox refuses, and the input that the hint must name."""
SUPERUSER = "with superuser (--superuser)"
SETTINGS = "serverSettings (--server-setting)"
LOGICAL = "--server-setting wal_level=logical"

SETUP = """
CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t);
CREATE FUNCTION on_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
CREATE TABLE forced (id int);
ALTER TABLE forced ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE TABLE revoked (id serial);
REVOKE ALL ON revoked, revoked_id_seq FROM CURRENT_USER;
"""

# A superuser's sandbox runs these as they stand.
NEED_SUPERUSER = [
    "CREATE ROLE anon NOLOGIN",
    "DO 'BEGIN CREATE USER app; END'",
    "ALTER ROLE CURRENT_USER BYPASSRLS",
    "GRANT pg_monitor TO CURRENT_USER",
    "ALTER TABLE t OWNER TO pg_monitor",
    "SET ROLE pg_monitor",
    "ALTER TABLE t DISABLE TRIGGER ALL",
    "SET session_replication_role = replica",
    "SELECT set_config('session_replication_role', 'replica', true)",
    "ALTER ROLE CURRENT_USER SET app.tenant = 1",
    "CREATE EVENT TRIGGER e ON ddl_command_end EXECUTE FUNCTION on_ddl()",
    "CREATE PUBLICATION everything FOR ALL TABLES",
    "CREATE EXTENSION pg_buffercache",
    "COMMENT ON EXTENSION plpgsql IS 'as old dumps do'",
    "CREATE FUNCTION magnitude(int) RETURNS int LANGUAGE internal AS 'int4abs'",
    "CREATE FUNCTION one() RETURNS int LANGUAGE sql LEAKPROOF AS 'SELECT 1'",
    "CREATE FOREIGN DATA WRAPPER nowhere",
    "ALTER SYSTEM SET work_mem = '5MB'",
    "SELECT pg_reload_conf()",
    "SELECT FROM pg_authid",
]

NAMED = [(sql, SUPERUSER) for sql in NEED_SUPERUSER] + [
    ("GRANT SELECT ON t TO app_readonly", SUPERUSER),
    ("CREATE POLICY p ON t TO authenticated USING (true)", SUPERUSER),
    ("ALTER ROLE authenticated SET work_mem = '5MB'", SUPERUSER),
    ("SELECT 'authenticated'::regrole", SUPERUSER),
    ("SET ROLE authenticated", SUPERUSER),
    ("SELECT pg_create_logical_replication_slot('s', 'pgoutput')", LOGICAL),
    ("SET wal_level = logical", SETTINGS),
    ("BEGIN; PREPARE TRANSACTION 'one'", "max_prepared_transactions in " + SETTINGS),
    ("SELECT pg_last_committed_xact()", "track_commit_timestamp in " + SETTINGS),
    ("CREATE EXTENSION pg_stat_statements", "(--extension pg_stat_statements)"),
    ("CREATE DATABASE another", "(--allow-create-database)"),
]

# No input helps: the caller's own rules refuse these, or confinement would, or they are mistakes.
UNNAMED = [
    "TABLE revoked",
    "SELECT nextval('revoked_id_seq')",
    "INSERT INTO forced VALUES (1)",
    "SET row_security = off; TABLE forced",
    "DO 'BEGIN RAISE insufficient_privilege; END'",
    "COPY t FROM '/nonexistent'",
    "COPY t TO PROGRAM 'true'",
    "CREATE TABLESPACE elsewhere LOCATION '/nonexistent'",
    "SELECT 1::absent",
    "SELECT role FROM t",
    "SET TimeZone = 'Nowhere/Land'",
]


def check_sql_hints(box):
    for sql, named in NAMED:
        assert named in box.sql_error(sql)["hint"], sql
    for sql in UNNAMED:
        assert "(--" not in box.sql_error(sql)["hint"], sql


def check_the_advice_works(box):
    """In a sandbox that has superuser and no serverSettings."""
    for sql in NEED_SUPERUSER:
        box.sql(sql)
    for sql, named in NAMED:
        if "--server-setting" in named:
            hint = box.sql_error(sql)["hint"]
            assert named in hint and "--superuser" not in hint, sql
    for sql in ("GRANT SELECT ON t TO app_readonly", "SET ROLE anon; CREATE ROLE other",
                "SET ROLE anon; TABLE pg_authid", "COPY t FROM '/nonexistent'"):
        assert "(--" not in box.sql_error(sql)["hint"], sql


def check_command_hint(box, repo, sql, named):
    """A command that prints the error gets the same advice as the statement itself."""
    envelope = box.call("run_repo_command", repoPath=str(repo), command=["psql", "-Xc", sql])
    hint = envelope["errors"][0]["hint"]
    if named:
        assert named in hint and envelope["warnings"] == [hint], (sql, envelope)
        assert hint == box.sql_error(sql)["hint"]
    else:
        assert "(--" not in hint and envelope["warnings"] == [], (sql, envelope)
