-- The types of the columns of the tables $1, and all that those are made of. `parts` is a domain's
-- base, an array's element, a range's bound, a multirange's bound, or a record's fields.
WITH RECURSIVE ranges AS (
    SELECT rngtypid AS oid, rngsubtype FROM pg_range
    UNION ALL
    SELECT (to_jsonb(r) ->> 'rngmultitypid')::oid, rngsubtype FROM pg_range r -- from Postgres 14
), described AS NOT MATERIALIZED (
    SELECT t.*,
           CASE WHEN typtype = 'd' THEN ARRAY[typbasetype]
                WHEN typinput = 'array_in'::regproc THEN ARRAY[typelem]
                WHEN typtype IN ('r', 'm') THEN ARRAY(SELECT rngsubtype FROM ranges WHERE ranges.oid = t.oid)
                WHEN typtype = 'c' THEN ARRAY(SELECT atttypid FROM pg_attribute
                                              WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped
                                              ORDER BY attnum)
                ELSE '{}' END AS parts
    FROM pg_type t
), used (oid) AS (
    SELECT atttypid FROM pg_attribute WHERE attrelid = ANY ($1::oid[]) AND attnum > 0 AND NOT attisdropped
    UNION
    SELECT unnest(parts) FROM used JOIN described USING (oid)
)
SELECT oid, CASE WHEN typtype = 'b' AND typinput = 'array_in'::regproc THEN 'a' ELSE typtype END AS kind,
       CASE WHEN typnamespace = 'pg_catalog'::regnamespace THEN '' ELSE '+' END || typname AS name,
       typdelim AS delimiter, typnotnull AS not_null, to_json(parts::text[]) AS parts,
       (SELECT json_agg(enumlabel ORDER BY enumlabel) FROM pg_enum WHERE enumtypid = d.oid) AS labels
FROM used JOIN described d USING (oid)
