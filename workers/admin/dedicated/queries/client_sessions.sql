-- A row if any other client is connected to this dedicated cluster.
SELECT FROM pg_stat_activity
WHERE backend_type IN ('client backend', 'walsender') AND pid <> pg_backend_pid()
LIMIT 1
