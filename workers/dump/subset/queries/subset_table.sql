-- The tables among $3 that best match the name $1, under the search path $2. The name may have a
-- schema and double quotes, and is tried as it is spelt before it is folded to lower case.
-- `key` has the numbers of its primary key's columns.
WITH matches AS (
    SELECT c.oid, rank() OVER (ORDER BY spelling.rank, array_position($2::name[], n.nspname)) AS rank
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
         (VALUES (1, $1), (2, replace($1, '"', '')), (3, lower($1))) AS spelling (rank, name)
    WHERE spelling.name IN (c.relname::text, n.nspname || '.' || c.relname, format('%I.%I', n.nspname, c.relname))
      AND c.oid = ANY ($3::oid[]))
SELECT m.oid,
       (SELECT json_agg(attnum ORDER BY place)
        FROM pg_constraint, unnest(conkey) WITH ORDINALITY k (attnum, place)
        WHERE conrelid = m.oid AND contype = 'p') AS key
FROM matches m
WHERE m.rank = 1
ORDER BY m.oid
