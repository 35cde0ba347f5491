-- The names, as JSON, of the cluster's databases other than this one and those that initdb makes.
SELECT to_json(datname) AS item
FROM pg_database
WHERE datname NOT IN (current_database(), 'postgres', 'template0', 'template1')
ORDER BY datname
