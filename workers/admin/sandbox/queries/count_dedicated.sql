-- Counts the dedicated sandboxes, apart from the internal ones: see count_sandboxes.sql. An expired
-- one counts, since it still runs.
SELECT count(*), count(*) FILTER (WHERE expires_at <= now()) AS expired
FROM :meta.pgsandbox_databases
WHERE deleted_at IS NULL AND cluster IS NOT NULL AND isfinite(expires_at) AND state <> 'deleting'
  AND labels ->> 'scratch' IS DISTINCT FROM database_id
