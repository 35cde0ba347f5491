-- A row if the sandbox of profile $1 with id $2 or name $3 is deleted, or is being deleted.
SELECT database_id FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND (database_id = $2 OR database_name = $3) AND :visible
  AND (deleted_at IS NOT NULL OR state = 'deleting')
