-- The spare clusters and the caches of clusters. Some are `unwanted`, where each of three caches may
-- have $1 spares. One that is being made is kept by its lock.
WITH pooled AS (
    SELECT * FROM :meta.pgsandbox_databases
    WHERE deleted_at IS NULL AND cluster IS NOT NULL AND expires_at = 'infinity'
), kept AS (
    (SELECT database_id FROM pooled
     WHERE state = 'spare' AND labels ->> 'source' IN (SELECT database_id FROM pooled WHERE state = 'template')
       AND created_at > greatest(pg_postmaster_start_time(), now() - interval '24 hours')
     ORDER BY created_at DESC LIMIT 3 * $1::int)
    UNION ALL
    SELECT database_id FROM pooled
    WHERE state = 'template'
      AND (coalesce((labels ->> 'usedAt')::timestamptz, created_at) > now() - interval '7 days'
           OR labels -> 'hasExtras' = 'true') -- which its dump could not bring back
)
SELECT database_id, database_name, role_name, role_password, owner, expires_at, state, cluster,
       false AS expired, database_id NOT IN (SELECT database_id FROM kept) AS unwanted
FROM pooled
