-- A table among $1 that has been rewritten, truncated, renamed or detached, or has had a column renamed,
-- since the snapshot. The catalog's rows are the snapshot's, and these functions see the present.
SELECT format('%I.%I', n.nspname, c.relname) AS name
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = ANY ($1::oid[])
  AND (c.relfilenode <> coalesce(pg_relation_filenode(c.oid), 0)
       OR to_regclass(format('%I.%I', n.nspname, c.relname)) IS DISTINCT FROM c.oid
       OR c.relispartition AND EXISTS (
           SELECT FROM pg_inherits i
           WHERE inhrelid = c.oid AND inhparent NOT IN (SELECT relid::oid FROM pg_partition_ancestors(c.oid))
             AND NOT to_jsonb(i) @> '{"inhdetachpending": true}') -- Postgres 13 has no such column
       OR EXISTS (SELECT FROM pg_attribute a
                  WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
                    AND a.attname IS DISTINCT FROM
                        (pg_identify_object_as_address(c.tableoid, c.oid, a.attnum)).object_names[3]))
LIMIT 1
