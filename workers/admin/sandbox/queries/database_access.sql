-- The settings of database $1 that can keep the admin out, if a sandbox's role owns it.
SELECT d.datallowconn, d.datconnlimit, has_database_privilege(d.oid, 'CONNECT') AS may_connect
FROM pg_database d
JOIN pg_roles o ON o.oid = d.datdba
JOIN :meta.pgsandbox_databases m ON m.role_name = o.rolname AND m.deleted_at IS NULL
WHERE d.datname = $1 AND d.datconnlimit <> -2 -- to ALTER a half-dropped one would end our session
