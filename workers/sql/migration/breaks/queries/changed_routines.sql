-- Functions and procedures whose name now stands for something else than it did. `calls` are the
-- ways to call the old one: by position, by name, and without its optional arguments. They tell
-- whether a new signature still serves.
, was AS (
    SELECT *, count(*) OVER (PARTITION BY name) > 1 AS overloaded
    FROM jsonb_to_recordset($1) x (oid oid, signature text, name text, proname name, schema text,
        prokind "char", result text, optional int, proowner oid, acl aclitem[], definition text,
        arguments text[], names text[], needs oid[])
), now AS (
    SELECT * FROM jsonb_to_recordset($2) x (oid oid, signature text, name text, result text,
                                            optional int, names text[])
), changed AS (
    SELECT name FROM (SELECT oid, signature, name, optional, names FROM was UNION ALL
                      SELECT oid, signature, name, optional, names FROM now) x
    GROUP BY oid, signature, name, optional, names HAVING count(*) = 1
), heirs AS (
    SELECT name, array_agg(result) AS results FROM now GROUP BY 1
), found AS (
    SELECT w.*, n.oid IS NOT NULL AS stays, h.name IS NOT NULL AS name_stays, r.signature AS renamed,
           CASE WHEN n.oid IS NOT NULL THEN n.result WHEN NOT w.result = ANY (h.results)
                THEN h.results[1] ELSE w.result END AS new_result
    FROM was w LEFT JOIN now n USING (signature) LEFT JOIN heirs h ON h.name = w.name
    LEFT JOIN now r ON r.oid = w.oid
    WHERE w.name IN (TABLE changed) AND NOT (w.overloaded AND n.oid IS NOT DISTINCT FROM w.oid)
)
SELECT signature AS object, proname AS name, CASE WHEN NOT stays THEN 'drop' END AS word, schema,
       CASE WHEN NOT name_stays AND renamed IS NULL THEN to_json(needs) END AS needs,
       format('%s %s %s. Code that still calls it as before will fail.',
              CASE prokind WHEN 'p' THEN 'Procedure' ELSE 'Function' END, signature, CASE
              WHEN NOT name_stays THEN coalesce('was renamed to ' || renamed, 'was dropped')
              WHEN new_result <> result THEN format('returned %s, and now returns %s', result, new_result)
              WHEN stays THEN 'has other parameters, or an overload that a call fits as well'
              ELSE 'is gone, and no other of its name takes its arguments' END) AS message,
       CASE WHEN NOT stays AND renamed IS DISTINCT FROM signature AND to_regnamespace(quote_ident(schema)) IS NOT NULL
                 AND (NOT name_stays OR new_result IS NOT DISTINCT FROM result)
            THEN E'-- Keep it until no code calls it:\n' || rtrim(definition, E'\n') || ';' ||
                 CASE WHEN acl = acldefault('f', proowner) THEN '' ELSE
                     format(E'\nREVOKE ALL ON ROUTINE %s FROM PUBLIC;', signature) || coalesce(
                     (SELECT string_agg(format(E'\nGRANT EXECUTE ON ROUTINE %s TO %s;', signature,
                                               coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC')), '')
                      FROM aclexplode(acl) WHERE grantee <> proowner), '') END END AS recipe,
       CASE WHEN name_stays AND new_result IS NOT DISTINCT FROM result THEN (
           SELECT json_agg(format('%s %s(%s)', CASE prokind WHEN 'p' THEN 'CALL' ELSE 'SELECT' END,
                                  name, array_to_string(list, ', ')))
           FROM (SELECT coalesce(arguments, '{}')
                 UNION SELECT arguments[:cardinality(arguments) - optional]
                       WHERE optional > 0 AND NOT overloaded
                 UNION SELECT ARRAY(SELECT format('%I => %s', n, a) FROM unnest(names, arguments) x (n, a))
                       WHERE names IS NOT NULL AND prokind <> 'a') c (list)) END AS calls
FROM found
-- A signature that only spells a renamed type anew is the same routine.
WHERE NOT (name_stays AND NOT stays AND renamed IS NOT NULL AND starts_with(renamed, name || '('))
ORDER BY 1
