-- The rules that domains have gained since the baseline, for each column of the tables $1 that has
-- such a domain, or one that is based on it. `check` is null for NOT NULL.
WITH RECURSIVE gained (domain, part, type) AS (
    SELECT "table", part, "table" FROM (
        SELECT "table", part FROM pg_temp.rules WHERE left(part, 1) IN ('d', 'e')
        EXCEPT SELECT "table", part FROM pg_temp.first_rules) r
  UNION ALL
    SELECT domain, part, y.oid FROM gained JOIN pg_type y ON typbasetype = type)
SELECT attrelid AS "table", attnum AS number, atttypid AS type_oid, y.typname AS domain,
       conname AS "check",
       coalesce('NOT (' || pg_get_expr(conbin, 0) || ')', 'value IS NULL') AS "where"
FROM gained g
JOIN pg_type y ON y.oid = domain
JOIN pg_attribute ON atttypid = type AND attrelid = ANY ($1::oid[]) AND attinhcount = 0
JOIN pg_class c ON c.oid = attrelid AND relkind IN ('r', 'p')
LEFT JOIN pg_constraint k ON k.oid = nullif(substr(part, 2), '')::oid
ORDER BY 1, 2, part
