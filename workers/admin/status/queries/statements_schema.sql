-- The schema that has pg_stat_statements in this database, if any.
SELECT extnamespace::regnamespace AS schema FROM pg_extension WHERE extname = 'pg_stat_statements'
