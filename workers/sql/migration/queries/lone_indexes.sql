-- The indexes that DROP INDEX CONCURRENTLY takes: no constraint's, and not partitioned.
SELECT indexrelid AS oid, indexrelid::regclass AS name
FROM pg_index JOIN pg_class c ON c.oid = indexrelid
WHERE indexrelid >= 16384 AND relkind = 'i' AND NOT relispartition
  AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE contype IN ('p', 'u', 'x'))
