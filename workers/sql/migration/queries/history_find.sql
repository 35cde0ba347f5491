-- The hash with which file $1 was applied, or NULL; how many files have been applied; and those
-- among them whose hash is $2, or NULL.
SELECT min(sha256) FILTER (WHERE file = $1) AS sha256, count(*) AS files,
       json_agg(file ORDER BY file) FILTER (WHERE sha256 = $2) AS twins
FROM pgsandbox_migrations.applied
