"""A source whose application is made of roles and policies, and ways to compare a copy with it."""
import re
import subprocess

from support.harness import query

APP_PASSWORD = "app-secret-of-the-source"
MAPPING_PASSWORD = "mapping-secret-of-the-source"
ANN = "00000000-0000-0000-0000-000000000001"

ROLES = f"""
CREATE ROLE anon NOINHERIT;
CREATE ROLE authenticated NOINHERIT;
CREATE ROLE service_role NOINHERIT BYPASSRLS;
CREATE ROLE authenticator LOGIN NOINHERIT CONNECTION LIMIT 20 PASSWORD '{APP_PASSWORD}'
    IN ROLE anon, authenticated, service_role;
CREATE ROLE auth_admin LOGIN CREATEROLE CREATEDB REPLICATION VALID UNTIL '2100-01-02 03:04+00';
CREATE ROLE "Odd ""one"" ; --" IN ROLE pg_monitor;
GRANT anon TO auth_admin WITH ADMIN OPTION;
COMMENT ON ROLE anon IS 'Nobody''s signed in';
ALTER ROLE anon SET statement_timeout = '3s';
ALTER ROLE auth_admin SET search_path = "$user", auth, "A, ""b";
ALTER ROLE authenticated SET search_path = '';
ALTER ROLE "Odd ""one"" ; --" SET default_transaction_read_only = on;
"""

SCHEMA = f"""
DO $$ BEGIN
    EXECUTE format('ALTER DATABASE %1$I SET app.audience = ''a=b, c''; '
                   'ALTER ROLE anon IN DATABASE %1$I SET work_mem = ''5MB''; '
                   'REVOKE TEMPORARY ON DATABASE %1$I FROM PUBLIC; '
                   'GRANT CREATE ON DATABASE %1$I TO auth_admin', current_database());
END $$;
CREATE SCHEMA extensions;
CREATE EXTENSION pgcrypto SCHEMA extensions;
CREATE EXTENSION postgres_fdw SCHEMA extensions;
CREATE EXTENSION pg_stat_statements SCHEMA extensions;
CREATE SCHEMA auth AUTHORIZATION auth_admin;
GRANT USAGE ON SCHEMA auth, extensions, public TO anon, authenticated, service_role;
GRANT EXECUTE ON FUNCTION extensions.gen_salt(text) TO anon;

SET ROLE auth_admin;
CREATE TABLE auth.users (id uuid PRIMARY KEY, email text, serial_number serial);
CREATE FUNCTION auth.uid() RETURNS uuid STABLE LANGUAGE sql
    AS $$ SELECT nullif(current_setting('request.jwt.claim.sub', true), '')::uuid $$;
CREATE TYPE auth.level AS ENUM ('one', 'two');
GRANT SELECT (id) ON auth.users TO service_role WITH GRANT OPTION;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
INSERT INTO auth.users VALUES ('{ANN}', 'ann@example.com'), (md5('bob')::uuid, 'bob@example.com');
SET ROLE service_role;
GRANT SELECT (id) ON auth.users TO authenticated;
RESET ROLE;

CREATE TABLE before_the_defaults ();
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated, service_role;
CREATE TABLE notes (id int PRIMARY KEY, author uuid REFERENCES auth.users, is_public boolean);
INSERT INTO notes VALUES (1, '{ANN}', false), (2, md5('bob')::uuid, false), (3, NULL, true);
ALTER TABLE notes OWNER TO "Odd ""one"" ; --", ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON notes TO authenticated USING (author = auth.uid());
CREATE POLICY published ON notes FOR SELECT TO anon, authenticated USING (is_public);
COMMENT ON POLICY own ON notes IS 'One''s own';
CREATE MATERIALIZED VIEW front_page AS SELECT id FROM notes WITH NO DATA;
ALTER MATERIALIZED VIEW front_page OWNER TO anon;
REFRESH MATERIALIZED VIEW front_page;

-- The index is built as the table's owner, by a function that needs the search path and a grant.
CREATE FUNCTION hash_of(text) RETURNS bytea IMMUTABLE LANGUAGE sql
    AS $$ SELECT extensions.digest($1, 'sha1') $$;
CREATE FUNCTION tag_key(text) RETURNS bytea IMMUTABLE LANGUAGE plpgsql
    AS $$ BEGIN RETURN hash_of($1); END $$;
ALTER FUNCTION tag_key OWNER TO auth_admin;
CREATE TABLE tags (name text CHECK (tag_key(name) <> ''));
INSERT INTO tags VALUES ('one');
ALTER TABLE tags OWNER TO service_role;
ALTER FUNCTION tag_key SET search_path = public;
CREATE INDEX ON tags (tag_key(name));
ALTER FUNCTION tag_key RESET search_path;

SELECT lo_from_bytea(4242, 'large');
ALTER LARGE OBJECT 4242 OWNER TO auth_admin;
GRANT SELECT ON LARGE OBJECT 4242 TO anon;
CREATE SERVER elsewhere FOREIGN DATA WRAPPER postgres_fdw;
CREATE USER MAPPING FOR anon SERVER elsewhere OPTIONS (user 'guest');
CREATE FOREIGN TABLE far (id int) SERVER elsewhere;
CREATE PUBLICATION realtime FOR TABLE notes;

CREATE TABLE ddl_log (tag text);
CREATE FUNCTION log_ddl() RETURNS event_trigger SECURITY DEFINER LANGUAGE plpgsql
    AS $$ BEGIN INSERT INTO public.ddl_log VALUES (tg_tag); END $$;
CREATE EVENT TRIGGER asleep ON ddl_command_end EXECUTE FUNCTION log_ddl();
ALTER EVENT TRIGGER asleep DISABLE;
CREATE EVENT TRIGGER watch ON ddl_command_start EXECUTE FUNCTION log_ddl();
ALTER EVENT TRIGGER watch ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER watch IS 'Reloads the API';
"""

OURS = "'^(pg_|pgsandbox_)'"
HERE = "(SELECT oid FROM pg_database WHERE datname = current_database())"


def schema_of(url, bin_dir):
    """The lines of pg_dump's script, without its comments and its random key."""
    script = subprocess.run([bin_dir / "pg_dump", "--schema-only", url], check=True, text=True,
                            capture_output=True).stdout
    return [line for line in script.splitlines() if not re.match(r"--|\\|$", line)]


def globals_of(url):
    """What pg_dump leaves out, but for the roles of pgsandbox and settings for all roles."""
    return [sorted(query(url, sql)) for sql in [
        f"""SELECT rolname, rolsuper, rolinherit, rolcreaterole, rolcreatedb, rolcanlogin,
                   rolreplication, rolbypassrls, rolconnlimit, rolvaliduntil,
                   shobj_description(oid, 'pg_authid')
            FROM pg_roles WHERE rolname !~ {OURS}""",
        f"""SELECT pg_get_userbyid(roleid), pg_get_userbyid(member), admin_option
            FROM pg_auth_members WHERE pg_get_userbyid(member) !~ {OURS}""",
        f"""SELECT rolname, setdatabase <> 0, setconfig
            FROM pg_db_role_setting JOIN pg_roles r ON r.oid = setrole
            WHERE setdatabase IN (0, {HERE}) AND rolname !~ {OURS}""",
        f"""SELECT grantee::regrole::text, privilege_type FROM pg_database, aclexplode(datacl)
            WHERE oid = {HERE} AND pg_get_userbyid(grantee) !~ {OURS}""",
        "SELECT oid, pg_get_userbyid(lomowner), lomacl::text FROM pg_largeobject_metadata"]]


def notes_seen(url, role, user=""):
    return [note for (note,) in query(
        url, f"SET ROLE {role}; SET request.jwt.claim.sub = %s; SELECT id FROM notes ORDER BY id",
        [user])]
