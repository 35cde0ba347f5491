-- The sandboxes of profile $1 that the caller's token made, in any state. Caches are not among them.
SELECT database_id FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND deleted_at IS NULL AND isfinite(expires_at) AND caller = :caller
