-- Marks sandbox $1 as a template's cache, with labels $2. Only caches and spares never expire.
UPDATE :meta.pgsandbox_databases
SET state = 'template', expires_at = 'infinity', role_password = '',
    labels = $2::jsonb || CASE WHEN cluster IS NULL
        THEN jsonb_build_object('bytes', pg_database_size(database_name::name)) ELSE '{}' END
WHERE database_id = $1
