-- Locks a spare cluster of cache $1 with fit $2, and notes in the cache that kind $3 is wanted. A
-- spare from before the managed cluster's start may have lived through a reboot without fsync.
WITH noted AS (
    UPDATE :meta.pgsandbox_databases SET labels = labels || jsonb_build_object('wanted', $3::jsonb)
    WHERE database_id = $1 AND labels -> 'wanted' IS DISTINCT FROM $3::jsonb
)
SELECT database_id, database_name, role_name, role_password, owner, expires_at, state, cluster,
       false AS expired
FROM :meta.pgsandbox_databases
WHERE deleted_at IS NULL AND cluster IS NOT NULL
  AND CASE WHEN state = 'spare' AND labels ->> 'source' = $1 AND labels ->> 'fit' = $2
            AND created_at > pg_postmaster_start_time()
           THEN pg_try_advisory_xact_lock(hashtextextended(database_id, 0)) END
LIMIT 1 FOR UPDATE SKIP LOCKED
