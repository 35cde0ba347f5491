-- The databases in which role $1 still owns something or has a privilege. One is invalid if its
-- DROP was interrupted: Postgres then lets nobody enter it, and it can only be dropped.
SELECT d.datname, o.rolname AS owner, d.datconnlimit = -2 AS is_invalid,
       EXISTS (SELECT FROM :meta.pgsandbox_databases WHERE role_name = o.rolname) AS is_sandbox,
       EXISTS (SELECT FROM :meta.pgsandbox_databases
               WHERE role_name = o.rolname AND expires_at = '-infinity') AS is_deferred
FROM pg_database d JOIN pg_roles o ON o.oid = d.datdba
WHERE d.oid IN (SELECT s.dbid FROM pg_shdepend s JOIN pg_roles r ON r.oid = s.refobjid
                WHERE s.refclassid = 'pg_authid'::regclass AND r.rolname = $1)
