-- Records a sandbox that is about to be made. It lives for $9 minutes, or for ever if that is NULL.
-- $10 describes its own cluster, or is NULL.
INSERT INTO :meta.pgsandbox_databases
    (database_id, profile_name, database_name, role_name, role_password, owner, purpose, labels,
     expires_at, state, reclaim_after, cluster, caller)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, coalesce(now() + make_interval(mins => $9), 'infinity'),
        'creating', CASE WHEN $9::int IS NOT NULL THEN now() END, $10, :caller)
RETURNING expires_at
