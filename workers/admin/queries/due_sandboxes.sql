-- $1 profile, $2 owner or NULL, $3 labels or NULL. A half-made one is due once its lock is free.
SELECT database_id, profile_name, database_name, role_name, role_password, owner, purpose, labels,
       created_at, expires_at, state, expires_at <= now() AS expired
FROM :meta.pgsandbox_databases
WHERE profile_name = $1 AND deleted_at IS NULL
  AND ($2::text IS NULL OR owner = $2) AND ($3::jsonb IS NULL OR labels @> $3)
  AND (expires_at <= now() OR state IN ('creating', 'deleting')) -- for the indexes
  AND CASE WHEN expires_at <= now() OR state = 'deleting' THEN true
           WHEN state = 'creating'
           THEN pg_try_advisory_xact_lock_shared(hashtextextended(database_id, 0)) END
ORDER BY expires_at
