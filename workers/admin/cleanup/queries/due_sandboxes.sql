-- The sandboxes of profile $1 that are due for cleanup, with owner $2 and labels $3 unless those
-- are NULL. A half-made one is due once its lock is free.
SELECT database_id, profile_name, database_name, role_name, role_password, owner, purpose, labels,
       created_at, expires_at, state, cluster, expires_at <= now() AS expired
FROM ((SELECT * FROM :meta.pgsandbox_databases
       WHERE profile_name = $1 AND deleted_at IS NULL AND expires_at <= now()
       ORDER BY expires_at) -- each part by its own index; with OR, all live rows would be read
      UNION ALL
      SELECT * FROM :meta.pgsandbox_databases
      WHERE profile_name = $1 AND deleted_at IS NULL AND state IN ('creating', 'deleting')
        AND CASE WHEN expires_at <= now() THEN false WHEN state = 'deleting' THEN true
                 ELSE pg_try_advisory_xact_lock_shared(hashtextextended(database_id, 0)) END) AS due
WHERE ($2::text IS NULL OR owner = $2) AND ($3::jsonb IS NULL OR labels @> $3) AND :visible
ORDER BY expires_at
