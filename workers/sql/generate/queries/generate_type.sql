-- The type $1 with the modifier $2, seen through any domains, and what those domains demand.
WITH RECURSIVE chain (oid, modifier) AS (
    SELECT $1::oid, $2::int
    UNION ALL
    SELECT t.typbasetype, t.typtypmod FROM chain JOIN pg_type t USING (oid) WHERE t.typtype = 'd')
SELECT t.typname AS name, format_type(t.oid, c.modifier) AS sql, c.modifier, t.typtype AS kind,
       t.typcategory AS category,
       CASE WHEN t.typtype = 'r' THEN (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
            WHEN t.typtype = 'm' THEN (SELECT rngtypid FROM pg_range r
                                       WHERE to_jsonb(r) ->> 'rngmultitypid' = t.oid::text)
            WHEN t.typcategory = 'A' THEN t.typelem END AS element,
       (SELECT bool_or(typnotnull) FROM chain JOIN pg_type USING (oid)) AS not_null,
       (SELECT json_agg(pg_get_expr(conbin, 0) ORDER BY conname)
        FROM chain JOIN pg_constraint ON contypid = chain.oid AND contype = 'c') AS checks,
       (SELECT json_agg(enumlabel ORDER BY enumsortorder)
        FROM pg_enum WHERE enumtypid = t.oid) AS labels,
       (SELECT json_agg(json_build_object('name', attname, 'type', atttypid::bigint,
                                          'modifier', atttypmod) ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) AS fields
FROM chain c JOIN pg_type t USING (oid)
WHERE t.typtype <> 'd'
