-- Leaves the drop of closed sandbox $1 to a refill, unless $3 of profile $2 wait already. The commit
-- need not wait for the disk: the row's state is there already, and an audit event follows.
UPDATE :meta.pgsandbox_databases SET expires_at = '-infinity', reclaim_after = now(), role_password = ''
WHERE database_id = $1
  AND $3 > (SELECT count(*) FROM :meta.pgsandbox_databases
            WHERE profile_name = $2 AND deleted_at IS NULL AND expires_at = '-infinity')
RETURNING set_config('synchronous_commit', 'off', true)
