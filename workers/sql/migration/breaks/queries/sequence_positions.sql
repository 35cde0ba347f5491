-- Builds a query for the position of every sequence, which only reading the sequence shows.
SELECT format('SELECT pg_catalog.json_object(ARRAY[%s]::pg_catalog.text[])',
              string_agg(format('%L, (SELECT pg_catalog.concat(last_value, '' '', is_called) FROM %s)',
                                oid, oid::regclass), ', '))
FROM pg_class
WHERE CASE WHEN relkind = 'S' AND relpersistence <> 't'
           THEN has_schema_privilege(relnamespace, 'USAGE') AND has_sequence_privilege(oid, 'SELECT')
                AND has_sequence_privilege(oid, 'UPDATE') END
