-- Extensions and sequences that are gone.
, was AS (
    SELECT * FROM jsonb_to_recordset($1) x (kind text, oid oid, name text, bare text)
), now AS (
    SELECT * FROM jsonb_to_recordset($2) x (kind text, oid oid, name text)
)
SELECT w.name AS object, bare AS name,
       CASE w.kind WHEN 'Sequence' THEN (parse_ident(w.name))[1] END AS schema,
       format('%s %s was %s. Code that still uses it will fail.', w.kind, w.name,
              coalesce('renamed to ' || n.name, 'dropped')) AS message
FROM was w LEFT JOIN now n USING (kind, oid)
WHERE CASE w.kind WHEN 'Sequence' THEN to_regclass(w.name) IS NULL
           ELSE bare NOT IN (SELECT extname FROM pg_extension) END
ORDER BY 1
