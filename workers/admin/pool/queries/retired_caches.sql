-- The caches of template $2 in profile $1 that are marked for deletion.
SELECT database_id, database_name, role_name, role_password, owner, expires_at, state, cluster,
       false AS expired
FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND deleted_at IS NULL AND state = 'deleting' AND purpose = $2
  AND expires_at = 'infinity'
