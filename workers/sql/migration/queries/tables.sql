-- A row for each column of each table and view, or one without a column.
SELECT c.oid, n.nspname AS schema, c.relname AS name, c.oid::regclass AS quoted, c.relkind AS kind,
       c.relfilenode AS file, c.relforcerowsecurity AS forced,
       EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS has_children,
       CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid END AS root,
       a.xmin AS version,
       a.attnum AS number, a.attname AS column, quote_ident(a.attname) AS quoted_column,
       a.atttypid AS type_oid, a.atttypmod AS modifier, format_type(a.atttypid, a.atttypmod) AS type,
       (SELECT typcategory = 'S' FROM pg_type WHERE oid = a.atttypid) AS is_text,
       a.attgenerated <> '' AS generated,
       EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p'
                                           AND a.attnum = ANY (conkey)) AS in_key,
       c.relispartition AND EXISTS (
           SELECT FROM pg_partition_ancestors(c.oid) p
           JOIN pg_depend d ON d.classid = c.tableoid AND d.objid = p.relid AND d.deptype = 'i'
                           AND d.refobjid = p.relid
           JOIN pg_attribute k ON k.attrelid = p.relid AND k.attnum = d.objsubid
           WHERE k.attname = a.attname) AS in_partition_key
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f')
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')
ORDER BY n.nspname, c.relname, a.attnum
