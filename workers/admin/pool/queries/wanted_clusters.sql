-- The caches of clusters that are to have spares: the three that were used last, unless too large.
SELECT database_id, database_name, role_name, role_password, owner, expires_at, state, cluster,
       false AS expired, labels -> 'wanted' AS wanted, labels ->> 'bytes' AS bytes
FROM :meta.pgsandbox_databases
WHERE deleted_at IS NULL AND cluster IS NOT NULL AND state = 'template' AND labels ? 'wanted'
  AND (labels ->> 'usedAt')::timestamptz > now() - interval '24 hours'
  AND (labels ->> 'bytes')::bigint <= 256 * 1024 * 1024
ORDER BY (labels ->> 'usedAt')::timestamptz DESC
LIMIT 3
