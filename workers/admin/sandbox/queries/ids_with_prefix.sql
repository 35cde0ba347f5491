-- Up to two ids that begin with $2, of the sandboxes that find_sandbox.sql finds in profile $1.
SELECT database_id FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND deleted_at IS NULL AND isfinite(expires_at) AND starts_with(database_id, $2)
  AND :visible
ORDER BY database_id
LIMIT 2
