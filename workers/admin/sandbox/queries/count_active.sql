-- Counts the active sandboxes of owner $2 in profile $1, apart from sandbox $3. index_metadata.sql
-- explains the CASE.
SELECT count(*) AS active
FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND owner = $2 AND database_id <> $3 AND :visible
  AND deleted_at IS NULL AND CASE WHEN expires_at > now() THEN state <> 'deleting' END
