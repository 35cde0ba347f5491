-- Enums that lost a value, and types that were renamed. Some clients cast to a type by its name.
, was AS (
    SELECT * FROM jsonb_to_recordset($1) x (oid oid, name text, typname name, schema text,
                                            labels text[], ids oid[])
), now AS (
    SELECT * FROM jsonb_to_recordset($2) x (oid oid, name text, labels text[], ids oid[])
)
SELECT w.name AS object, w.typname AS name, 'value' AS word, NULL AS schema,
       format('Enum %s no longer has %s. Code that still uses that will fail.', w.name, l.lost) AS message,
       E'-- Keep both values until no code uses the old one. Rows can be updated after a commit.\n' ||
       l.recipe AS recipe
FROM was w JOIN now n USING (name), LATERAL (
    SELECT string_agg(quote_literal(label) || coalesce(
               ' (renamed to ' || quote_literal(renamed) || ')', ''), ', '),
           string_agg(CASE WHEN renamed IS NULL OR renamed = ANY (w.labels)
                           THEN format('ALTER TYPE %s ADD VALUE %L;', w.name, label)
                           ELSE format(E'ALTER TYPE %1$s RENAME VALUE %3$L TO %2$L;\n'
                                        'ALTER TYPE %1$s ADD VALUE %3$L AFTER %2$L;',
                                       w.name, label, renamed) END, E'\n')
    FROM unnest(w.labels, w.ids) v (label, id),
         LATERAL (SELECT n.labels[array_position(n.ids, id)]) r (renamed)
    WHERE label <> ALL (n.labels)) l (lost, recipe)
WHERE l.lost IS NOT NULL AND n.labels <> '{}'
UNION ALL
SELECT w.name, w.typname, 'alter', w.schema,
       format('Type %s was renamed to %s. Code that casts to it will fail.', w.name, n.name),
       CASE WHEN to_regnamespace(quote_ident(w.schema)) IS NOT NULL THEN
           format(E'-- Until no code uses the old name:\nCREATE DOMAIN %s AS %s;', w.name, n.name) END
FROM was w JOIN now n USING (oid)
WHERE w.name NOT IN (SELECT name FROM now)
ORDER BY 1
