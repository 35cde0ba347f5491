-- Starts a query with the application's tables, under the names that findings give them.
WITH keyed AS (
    SELECT c.oid, c.relkind, c.relispartition,
           (SELECT string_agg(CASE WHEN part ~ '[."]' THEN '"' || replace(part, '"', '""') || '"'
                                   ELSE part END, '.' ORDER BY place)
            FROM unnest(ARRAY[n.nspname, c.relname]::text[]) WITH ORDINALITY p (part, place)) AS key
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'm') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema')
