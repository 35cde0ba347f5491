-- A row if any other client is connected to this dedicated cluster or, if $1, has left a prepared
-- transaction there.
SELECT FROM pg_stat_activity
WHERE backend_type IN ('client backend', 'walsender') AND pid <> pg_backend_pid()
UNION ALL
SELECT FROM pg_prepared_xacts WHERE $1
LIMIT 1
