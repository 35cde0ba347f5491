-- Of owner $2 in profile $1, apart from sandbox $3.
SELECT count(*) AS active
FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND owner = $2 AND database_id <> $3
  AND deleted_at IS NULL AND expires_at > now() AND state <> 'deleting'
