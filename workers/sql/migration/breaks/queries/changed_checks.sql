-- New constraints that are NOT VALID. `count` counts the rows that break one.
, was AS (
    SELECT * FROM jsonb_to_recordset($1) x (oid oid, relid oid, condition text) JOIN pairs USING (relid)
)
SELECT p.relid, 'k' || n.oid AS part, conname AS name, format('NOT (%s)', condition) AS broken_if,
       format('SELECT count(*) FROM %s', offenders) AS count,
       format('Rows of %s break the new constraint %I. It is NOT VALID, but any UPDATE of such a row will fail.',
              successor::regclass, conname) AS message,
       format(E'-- Leave the constraint to a later migration, and first mend these rows:\n'
               '-- SELECT * FROM %s;\nALTER TABLE %s DROP CONSTRAINT %I;',
              translate(offenders, E'\r\n', '  '), successor::regclass, conname) AS recipe
FROM jsonb_to_recordset($2) n (oid oid, relid oid, conname name, connoinherit bool, condition text)
JOIN pairs p ON p.successor = n.relid,
LATERAL format('%s%s WHERE NOT (%s)', CASE WHEN connoinherit THEN 'ONLY ' END, successor::regclass,
               condition) offenders
WHERE NOT EXISTS (SELECT FROM was WHERE oid = n.oid)
  AND NOT EXISTS (SELECT FROM was w WHERE w.relid = p.relid AND w.condition = n.condition)
ORDER BY p.relid, n.oid
