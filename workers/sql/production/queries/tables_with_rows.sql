-- Counts the tables, and builds a query for the schema.name of those that have a row. It leaves out
-- those that the role may not read freely, so a table that it does not list may have rows too.
SELECT count(*) AS tables,
       format('SELECT name FROM unnest(ARRAY[%s]::text[]) name WHERE name IS NOT NULL', string_agg(
           format('(SELECT %L::text FROM %s%s LIMIT 1)', n.nspname || '.' || c.relname,
                  CASE c.relkind WHEN 'r' THEN 'ONLY ' END, c.oid::regclass), ', ')
           FILTER (WHERE (c.relkind = 'p' OR pg_relation_size(c.oid) > 0) AND
                         pg_has_role(c.relowner, 'USAGE') AND NOT c.relforcerowsecurity)) AS query
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
