SELECT pg_database_size($1::name) AS bytes
