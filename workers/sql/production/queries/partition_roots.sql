-- Follows keyed_tables.sql. Each partition, and the table at the top of its tree.
SELECT k.key, root.key AS root
FROM keyed k JOIN keyed root ON root.oid = pg_partition_root(k.oid)
WHERE k.relispartition
