-- The names, as JSON, of the tablespaces other than the built-in ones that this database uses.
SELECT to_json(spcname) AS item
FROM pg_tablespace
WHERE spcname !~ '^pg_'
  AND oid IN (SELECT reltablespace FROM pg_class
              UNION SELECT dattablespace FROM pg_database WHERE datname = current_database())
ORDER BY spcname
