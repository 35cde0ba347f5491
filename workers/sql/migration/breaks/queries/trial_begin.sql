-- A transaction with the settings of an application's session, which is never committed. The
-- migration may have changed the search path that a new session gets.
BEGIN READ WRITE;
SET LOCAL row_security = on;
SET LOCAL standard_conforming_strings = on;
SET LOCAL jit = off;
SET LOCAL enable_seqscan = on;
SET LOCAL statement_timeout = '5s';
SET CONSTRAINTS ALL IMMEDIATE;
SELECT set_config('search_path', coalesce(
    (SELECT substr(setting, length('search_path=') + 1)
     FROM pg_db_role_setting, unnest(setconfig) setting
     WHERE starts_with(setting, 'search_path=')
       AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
       AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
     ORDER BY setrole DESC, setdatabase DESC LIMIT 1),
    (SELECT reset_val FROM pg_settings WHERE name = 'search_path')), true);
SAVEPOINT trial
