-- Lists sandboxes as list_sandboxes.sql does, but those of owner $5. It is a separate query so that
-- each keeps a plan of its own.
SELECT database_id, profile_name, database_name, role_name, owner, purpose, labels, created_at,
       expires_at, state, cluster, expires_at <= now() AS expired, sandbox_name, worktree,
       trunc(date_part('epoch', expires_at - now())) AS seconds_left
FROM (SELECT * FROM :meta.pgsandbox_databases
      WHERE owner = $5 AND profile_name = $1 AND deleted_at IS NULL AND :visible
      OFFSET 0) AS owned -- or all live rows might be read, for the sake of their order
WHERE CASE WHEN NOT isfinite(expires_at) THEN false
           WHEN NOT labels @> $4::jsonb THEN false
           WHEN NOT $2 THEN state = 'ready' AND expires_at > now()
           WHEN state = 'creating'
           THEN pg_try_advisory_xact_lock_shared(hashtextextended(database_id, 0)) ELSE true END
ORDER BY created_at DESC
LIMIT $3
