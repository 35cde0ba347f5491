-- The sessions in database $1 that go by the name $2; if $3, ends them.
SELECT CASE WHEN $3 THEN pg_terminate_backend(pid) END
FROM pg_stat_get_activity(NULL)
WHERE application_name = $2
  AND datid = (SELECT oid FROM pg_database WHERE datname = $1 AND datconnlimit <> -2) -- not half dropped
