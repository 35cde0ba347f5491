-- Unique keys that ON CONFLICT can no longer name. One that went with its column does not count.
, was AS (
    SELECT * FROM jsonb_to_recordset($1) x (oid oid, relid oid, relname name, predicate text,
                                            definition text, key text[], columns name[])
    JOIN pairs USING (relid)
), now AS (
    SELECT * FROM jsonb_to_recordset($2) x (oid oid, relid oid, predicate text, key text[])
)
SELECT relid, 'i' || oid AS part, relname AS name, to_json(columns) AS columns,
       format('%s no longer has a unique key on (%s)%s. An INSERT that names it in ON CONFLICT will fail.',
              successor::regclass, array_to_string(key, ', '), ' where ' || predicate) AS message,
       CASE WHEN successor = relid AND definition !~ ' ON ONLY ' AND
                 strpos(definition, format(' ON %s USING ', successor::regclass)) > 0
            THEN E'-- Keep the key until no code relies on it. Outside a transaction:\n' ||
                 'CREATE UNIQUE INDEX CONCURRENTLY' ||
                 substr(definition, length(format('CREATE UNIQUE INDEX %I', relname)) + 1) || ';'
            END AS recipe
FROM was w
WHERE NOT EXISTS (SELECT FROM now WHERE oid = w.oid)
  AND NOT EXISTS (SELECT FROM now n WHERE n.relid = successor AND n.key = w.key
                                      AND (n.predicate IS NULL OR n.predicate = w.predicate))
  AND columns <@ ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = successor)
ORDER BY relid, oid
