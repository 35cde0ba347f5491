-- Has named sandbox $1 expire at $3 if its worktree exists ($2), and otherwise within 30 days.
UPDATE :meta.pgsandbox_databases
SET expires_at = CASE WHEN $2 THEN $3 ELSE least(expires_at, now() + interval '30 days') END
WHERE database_id = $1 AND deleted_at IS NULL AND state = 'ready'
