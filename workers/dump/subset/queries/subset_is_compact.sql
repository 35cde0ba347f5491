-- Whether the table $1, with its partitions, takes at most $2 bytes.
SELECT coalesce((SELECT sum(pg_table_size(relid)) FROM pg_partition_tree($1::oid)), pg_table_size($1::oid))
       <= $2::int8 AS is_compact
