-- The hash with which file $1 was applied, or NULL; and how many files have been applied.
SELECT min(sha256) FILTER (WHERE file = $1) AS sha256, count(*) AS files
FROM pgsandbox_migrations.applied
