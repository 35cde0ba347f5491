-- How to fill a column of table $1. If $3 is null, column $2 gets its default; otherwise its
-- successor (recipe_new_type.sql) gets the expression $3. Gives the UPDATE for recipe_batches.sql,
-- and what comes before and after it.
SELECT format('UPDATE %s SET %I = %s', attrelid::regclass,
              CASE WHEN $3::text IS NULL THEN attname
                   WHEN octet_length(attname) < 60 THEN attname || '_new'
                   ELSE left(attname, 14) || '_new' END, coalesce($3, 'DEFAULT')) AS command,
       CASE WHEN $3 IS NULL THEN format('%I IS NULL', attname) END AS condition,
       concat(
           CASE WHEN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal
                                                      AND tgtype & 16 > 0 AND tgenabled IN ('O', 'A'))
                THEN E'-- Unlike the rewrite, this fires the table''s UPDATE triggers.\n' END,
           CASE WHEN relrowsecurity THEN
                E'-- As a role that bypasses row security; for another, this fails rather than '
                 'skip rows.\nSET row_security = off;\n' END) AS before,
       concat(
           CASE WHEN relrowsecurity THEN E'\nRESET row_security;' END,
           CASE WHEN $3 IS NOT NULL THEN
                E'\n-- Give it the old one''s default, indexes and constraints, and its place in '
                 'views and\n-- policies. Then read from it, and drop the old one.' END) AS after
FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
WHERE attrelid = $1 AND attnum = $2 AND NOT attisdropped
