-- The sandboxes of profile $1 that are a day past their expiry, or are expired and half deleted.
SELECT database_id, database_name, role_name, role_password, owner, expires_at, state, cluster,
       true AS expired
FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND deleted_at IS NULL AND expires_at <= now()
  AND CASE WHEN reclaim_after <= now()
           THEN expires_at <= now() - interval '24 hours' OR state = 'deleting' END
ORDER BY expires_at
