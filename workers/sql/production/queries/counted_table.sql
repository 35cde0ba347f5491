-- Follows keyed_tables.sql. The table $1, and the first of the columns $2 that it lacks.
SELECT k.oid::regclass AS quoted, k.relkind = 'p' AS partitioned,
       (SELECT name FROM json_array_elements_text($2) name
        WHERE name <> '' AND NOT EXISTS (SELECT FROM pg_attribute
                          WHERE attrelid = k.oid AND attname::text = name AND attnum > 0
                            AND NOT attisdropped) LIMIT 1) AS lacks,
       -- Whether its rows or those columns follow from other columns' values.
       k.relkind = 'm' OR k.relispartition OR EXISTS (
           SELECT FROM pg_attribute
           WHERE attrelid = k.oid AND attgenerated <> ''
             AND attname::text IN (SELECT json_array_elements_text($2))) AS derived
FROM keyed k WHERE k.key = $1
