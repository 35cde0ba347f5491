-- Whether the tables $1 take at most $2 bytes together.
SELECT sum(pg_table_size(oid)) <= $2::int8 AS is_compact FROM unnest($1::oid[]) oid
