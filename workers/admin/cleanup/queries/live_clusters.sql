-- The dedicated sandboxes that are ready. find_sandbox.sql explains `abandoned`.
SELECT database_id, database_name, role_name, role_password, owner, expires_at, state, cluster,
       expires_at <= now() AS expired,
       (cluster -> 'temporary')::boolean AND holds IS NULL
           AND created_at < now() - interval '10 seconds' AS abandoned,
       pg_postmaster_start_time() > now() - interval '1 minute' AS just_started
FROM :meta.pgsandbox_databases
WHERE deleted_at IS NULL AND cluster IS NOT NULL AND state = 'ready'
ORDER BY created_at DESC
