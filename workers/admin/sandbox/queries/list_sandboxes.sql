-- Lists up to $3 sandboxes of profile $1; if $2, also those that await cleanup. Their labels contain
-- $4, unless that is NULL. index_metadata.sql explains the CASE.
SELECT database_id, profile_name, database_name, role_name, owner, purpose, labels, created_at,
       expires_at, state, cluster, expires_at <= now() AS expired, sandbox_name, worktree,
       trunc(date_part('epoch', expires_at - now())) AS seconds_left
FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND deleted_at IS NULL AND :visible
  AND CASE WHEN NOT isfinite(expires_at) THEN false
           WHEN NOT labels @> $4::jsonb THEN false
           WHEN NOT $2 THEN state = 'ready' AND expires_at > now()
           WHEN state = 'creating'
           THEN pg_try_advisory_xact_lock_shared(hashtextextended(database_id, 0)) ELSE true END
ORDER BY created_at DESC
LIMIT $3
