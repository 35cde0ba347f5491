-- The sandboxes of profile $1 whose drop was left to a refill, oldest first.
SELECT database_id, database_name, role_name, role_password, owner, expires_at, state, cluster, true AS expired
FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND deleted_at IS NULL AND expires_at = '-infinity' AND reclaim_after <= now()
ORDER BY reclaim_after
