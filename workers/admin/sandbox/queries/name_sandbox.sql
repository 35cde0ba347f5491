-- Calls sandbox $1 $2, in worktree $3 of host $4, and has it expire at $5. The index
-- pgsandbox_databases_named refuses a name that is taken.
UPDATE :meta.pgsandbox_databases
SET sandbox_name = $2, worktree = $3, worktree_host = $4, expires_at = $5
WHERE database_id = $1 AND deleted_at IS NULL AND state = 'ready' AND sandbox_name IS NULL
RETURNING expires_at
