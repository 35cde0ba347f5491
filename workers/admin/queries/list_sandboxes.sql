-- $1 profile, $2 owner or NULL, $3 whether to include those that await cleanup, $4 limit
SELECT database_id, profile_name, database_name, role_name, owner, purpose, labels, created_at,
       expires_at, state, expires_at <= now() AS expired,
       trunc(extract(epoch FROM expires_at) - extract(epoch FROM now())) AS seconds_left
FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND deleted_at IS NULL AND ($2::text IS NULL OR owner = $2)
  AND isfinite(expires_at) AND ($3 OR state = 'ready' AND expires_at > now())
  AND CASE WHEN state = 'creating'
           THEN pg_try_advisory_xact_lock_shared(hashtextextended(database_id, 0)) ELSE true END
ORDER BY created_at DESC
LIMIT $4
