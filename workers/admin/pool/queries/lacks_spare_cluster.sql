-- A row if cache $1 has fewer than $3 spare clusters with fit $2.
SELECT FROM :meta.pgsandbox_databases
WHERE deleted_at IS NULL AND cluster IS NOT NULL AND state = 'spare'
  AND labels ->> 'source' = $1 AND labels ->> 'fit' = $2
HAVING count(*) < $3
