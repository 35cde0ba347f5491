-- The rules that the tables $1 have gained since the baseline. `rebuilt` is one that was there
-- before under another OID, and `reworded` a check that differs from one in its casts alone.
-- What a partition or an heir only inherits is left to its parent.
WITH gained AS MATERIALIZED (
    SELECT r."table", r.part, left(r.part, 1) AS kind, nullif(substr(r.part, 2), '')::bigint AS id,
           coalesce((r."table", r.definition) IN (
               SELECT "table", definition FROM pg_temp.first_rules WHERE definition IS NOT NULL),
               false) AS rebuilt,
           coalesce((r."table", r.wording) IN (
               SELECT "table", wording FROM pg_temp.first_rules WHERE wording IS NOT NULL),
               false) AS reworded
    FROM pg_temp.rules r
    WHERE r."table" = ANY ($1::oid[])
      AND (r."table", r.part) NOT IN (SELECT "table", part FROM pg_temp.first_rules))
SELECT g."table", g.part, g.rebuilt, g.reworded, 'null' AS kind, a.attname::text AS name, false AS only,
       json_build_array(a.attnum) AS columns, NULL::json AS keys,
       format('%I IS NULL', a.attname) AS "where",
       a.atthasdef OR a.atthasmissing OR a.attidentity <> '' AS has_default,
       NULL::oid AS parent, NULL::json AS parent_columns,
       false AS spares_nulls -- whether a NULL in any of its columns meets it
FROM gained g JOIN pg_attribute a ON a.attrelid = g."table" AND a.attnum = g.id
WHERE g.kind = 'n' AND NOT EXISTS (
    SELECT FROM pg_inherits JOIN pg_attribute p ON p.attrelid = inhparent
    WHERE inhrelid = g."table" AND inhparent = ANY ($1::oid[]) AND p.attname = a.attname
      AND p.attnotnull)
UNION ALL
SELECT g."table", 'k' || g.id, g.rebuilt, g.reworded, CASE g.kind WHEN 'v' THEN 'unvalidated' ELSE 'check' END,
       k.conname, k.connoinherit, to_json(k.conkey), NULL,
       format('NOT %s', regexp_replace(pg_get_expr(k.conbin, k.conrelid), '^([^(].*)$', '(\1)')),
       NULL, NULL, NULL, false
FROM gained g JOIN pg_constraint k ON k.oid = g.id
WHERE g.kind IN ('k', 'v') AND k.contype = 'c' AND k.coninhcount = 0
UNION ALL
SELECT g."table", g.part, g.rebuilt, g.reworded, 'foreign', k.conname, true, to_json(k.conkey), to_json(c.names),
       format('(%s IS NOT NULL)', array_to_string(c.names, CASE k.confmatchtype
              WHEN 'f' THEN ' IS NOT NULL OR ' ELSE ' IS NOT NULL AND ' END)),
       NULL, k.confrelid, to_json(k.confkey), k.confmatchtype <> 'f' OR cardinality(k.conkey) = 1
FROM gained g JOIN pg_constraint k ON k.oid = g.id, LATERAL (
    SELECT array_agg(quote_ident(attname) ORDER BY place) AS names
    FROM unnest(k.conkey) WITH ORDINALITY u (attnum, place) JOIN pg_attribute USING (attnum)
    WHERE attrelid = k.conrelid) c
WHERE g.kind = 'k' AND k.contype = 'f' AND k.conparentid = 0
UNION ALL
SELECT g."table", g.part, g.rebuilt, g.reworded, CASE WHEN i.indisexclusion THEN 'exclusion' ELSE 'unique' END,
       x.relname, true,
       (SELECT json_agg(attnum) FROM (
            SELECT i.indkey[n - 1] FROM generate_series(1, i.indnkeyatts) n
            UNION
            SELECT refobjsubid FROM pg_depend
            WHERE classid = x.tableoid AND objid = x.oid AND refclassid = x.tableoid
              AND refobjid = i.indrelid AND (i.indexprs IS NOT NULL OR i.indpred IS NOT NULL)
        ) used (attnum) WHERE attnum > 0),
       to_json(c.keys),
       nullif(concat_ws(' AND ', pg_get_expr(i.indpred, i.indrelid),
           CASE WHEN to_jsonb(i) ->> 'indnullsnotdistinct' IS DISTINCT FROM 'true'
                THEN array_to_string(c.keys, ' IS NOT NULL AND ') || ' IS NOT NULL' END), ''),
       NULL, NULL, NULL,
       i.indexprs IS NULL AND i.indpred IS NULL AND
       to_jsonb(i) ->> 'indnullsnotdistinct' IS DISTINCT FROM 'true'
FROM gained g JOIN pg_index i ON i.indexrelid = g.id JOIN pg_class x ON x.oid = i.indexrelid, LATERAL (
    SELECT array_agg(pg_get_indexdef(i.indexrelid, n, false) ORDER BY n) AS keys
    FROM generate_series(1, i.indnkeyatts) n) c
WHERE g.kind = 'i' AND NOT x.relispartition
UNION ALL
SELECT g."table", g.part, g.rebuilt, g.reworded, CASE WHEN bound ~ 'satisfies_hash' THEN 'hash' ELSE 'bound' END,
       c.relname, false, '[]', NULL, format('NOT %s', bound), NULL, NULL, NULL, false
FROM gained g JOIN pg_class c ON c.oid = g."table", pg_get_partition_constraintdef(c.oid) bound
WHERE g.kind = 'p' AND bound IS NOT NULL
ORDER BY 1, 2
