-- The columns of all tables, each table's together and in order.
SELECT a.attrelid AS table, a.attnum AS number, a.attname AS name, quote_ident(a.attname) AS quoted,
       a.attgenerated <> '' AS generated
FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
WHERE c.relkind IN ('r', 'p') AND c.oid >= 16384 AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attrelid, a.attnum
