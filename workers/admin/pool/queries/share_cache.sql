-- The cache of template $2 in profile $1, for the state directory $3 and the dump $4. Shares its lock,
-- and notes the use, to the second. A cache with UNLOGGED tables lasts only until the next recovery.
-- If $5, the cache is a cluster, which belongs to the state directory wherever that is moved.
WITH cache AS (
    SELECT database_id, database_name, role_name, role_password, owner, expires_at, state, labels, cluster,
           false AS expired
    FROM :meta.pgsandbox_databases
    WHERE profile_name = $1 AND deleted_at IS NULL AND expires_at = 'infinity'
      AND state = 'template' AND purpose = $2 AND labels ->> 'stamp' = $4
      AND CASE WHEN $5 THEN cluster IS NOT NULL
          ELSE labels ->> 'home' = $3
               AND (SELECT true FROM pg_database WHERE datname = database_name::name
                                                   AND datconnlimit <> -2) END -- not half dropped
      AND CASE labels ->> 'recovery' WHEN '' THEN true
          ELSE labels ->> 'recovery' = (SELECT extract(epoch FROM stats_reset)::text FROM pg_stat_archiver) END
    LIMIT 1
), used AS (
    UPDATE :meta.pgsandbox_databases SET labels = labels || jsonb_build_object('usedAt', now())
    WHERE database_id = (SELECT database_id FROM cache)
      AND coalesce((labels ->> 'usedAt')::timestamptz < now() - interval '1 second', true)
)
SELECT *, pg_advisory_lock_shared(hashtextextended(database_id, 0)) FROM cache
