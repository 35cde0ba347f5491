-- The named sandboxes of profile $1 and host $2; only the one called $3 in worktree $4, unless $3
-- is NULL.
SELECT database_id, worktree, expires_at
FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND worktree_host = $2 AND :visible
  AND deleted_at IS NULL AND state = 'ready' AND sandbox_name IS NOT NULL
  AND ($3::text IS NULL OR sandbox_name = $3 AND worktree = $4)
