-- The tables whose schema matches $1 and whose name matches $2, then all of their partitions.
WITH RECURSIVE found (oid, is_partition) AS (
    SELECT c.oid, false
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'm', 'f', 'S') AND c.relname ~ $2
      AND coalesce(n.nspname ~ $1, pg_catalog.pg_table_is_visible(c.oid))
    UNION
    SELECT c.oid, true
    FROM found f
    JOIN pg_catalog.pg_inherits i ON i.inhparent = f.oid
    JOIN pg_catalog.pg_class c ON c.oid = i.inhrelid AND c.relispartition
)
SELECT c.oid, pg_catalog.format('%I.%I', n.nspname, c.relname) AS pattern, f.is_partition
FROM found f
JOIN pg_catalog.pg_class c ON c.oid = f.oid
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
