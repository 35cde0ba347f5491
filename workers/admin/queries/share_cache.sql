-- The cache of template $2 in profile $1, for the state directory $3 and the dump $4. Shares its lock.
SELECT cache.*, pg_advisory_lock_shared(hashtextextended(database_id, 0))
FROM (
    SELECT database_id, database_name, role_name, role_password, owner, expires_at, state, labels,
           false AS expired, false AS displaced
    FROM :meta.pgsandbox_databases
    WHERE profile_name = $1 AND deleted_at IS NULL AND state = 'template' AND purpose = $2
      AND labels ->> 'home' = $3 AND labels ->> 'stamp' = $4
      AND EXISTS (SELECT FROM pg_database WHERE datname = database_name::name)
    LIMIT 1) AS cache
