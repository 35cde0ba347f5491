-- The size of a dedicated cluster, by its own word. It decides only whether it gets spares.
SELECT sum(pg_database_size(oid)) AS bytes FROM pg_database
