-- Those of the ids in the JSON array $1 whose sandbox has been deleted.
SELECT database_id FROM :meta.pgsandbox_databases
WHERE database_id = ANY (ARRAY(SELECT jsonb_array_elements_text($1::jsonb))) AND deleted_at IS NOT NULL
