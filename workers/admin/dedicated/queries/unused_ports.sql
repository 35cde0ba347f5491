-- Some ports from $1 to $2 that no dedicated cluster has, not even a stopped one.
SELECT port
FROM (SELECT $1::int + floor(random() * ($2::int - $1::int + 1))::int FROM generate_series(1, 32)) AS drawn (port)
WHERE port NOT IN (SELECT (cluster ->> 'port')::int FROM :meta.pgsandbox_databases
                   WHERE deleted_at IS NULL AND cluster IS NOT NULL)
