-- The spares and caches of profile $1, as seen with fit $2 from the state directory $3. Only a spare
-- has a source. The most recently used come first.
SELECT database_id, database_name, role_name, role_password, owner, expires_at, state, cluster,
       false AS expired, labels ->> 'source' AS source, labels ->> 'fit' = $2 AS fits,
       labels ->> 'home' = $3 AS mine,
       NOT d.datallowconn AND pg_get_userbyid(d.datdba) = role_name::name AS untouched,
       trunc(extract(epoch FROM now() - used_at)) AS idle_s,
       CASE WHEN state = 'template' AND labels ->> 'home' = $3 AND labels ? 'usedAt' AND d.oid IS NOT NULL
             AND coalesce((labels ->> 'restUntil')::timestamptz < now(), true)
            THEN coalesce((labels ->> 'bytes')::bigint, pg_database_size(d.oid)) END AS bytes_to_copy
FROM :meta.pgsandbox_databases
CROSS JOIN coalesce((labels ->> 'usedAt')::timestamptz, created_at) AS used_at
LEFT JOIN LATERAL (SELECT oid, datallowconn, datdba FROM pg_database
                   WHERE datname = database_name::name AND datconnlimit <> -2 -- not half dropped
                   LIMIT 1) d ON true
WHERE profile_name = $1 AND deleted_at IS NULL AND expires_at = 'infinity' AND cluster IS NULL
ORDER BY used_at DESC
