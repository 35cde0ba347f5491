-- The indexes that this transaction has built and cannot use, because older row versions of their
-- table may still be visible.
SELECT pg_catalog.string_agg(indexrelid::pg_catalog.regclass::pg_catalog.text, ', ') AS names
FROM pg_catalog.pg_index
WHERE indcheckxmin AND pg_catalog.age(xmin) <= 0
