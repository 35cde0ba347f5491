-- $1 profile, $2 id, $3 name
SELECT database_id, database_name, role_name, role_password, owner, expires_at, state,
       expires_at <= now() AS expired
FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND deleted_at IS NULL AND (database_id = $2 OR database_name = $3)
