-- The columns of the tables $1. A generated one has the words of its expression, which include the
-- quoted names of its inputs.
SELECT attrelid AS table, attname AS name, atttypid AS type, format_type(atttypid, NULL) AS type_name,
       attnotnull AS not_null,
       CASE WHEN attgenerated <> '' THEN (
           SELECT json_agg(word[1])
           FROM pg_attrdef, regexp_matches(pg_get_expr(adbin, adrelid), $$'[^']*'|(?:"[^"]*")+|\w+$$, 'g') word
           WHERE (adrelid, adnum) = (attrelid, attnum)) END AS words
FROM pg_attribute
WHERE attrelid = ANY ($1::oid[]) AND attnum > 0 AND NOT attisdropped
