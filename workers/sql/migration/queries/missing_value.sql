-- The value that the column $2 has in the rows of the table $1 that are older than it, as SQL.
SELECT format('%L::%s', (attmissingval::text::text[])[1], format_type(atttypid, atttypmod)) AS value,
       NOT atthasmissing AS is_null
FROM pg_attribute WHERE attrelid = $1::oid AND attnum = $2::int
