-- Ends the clients' sessions in database $1, and lists them.
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1 AND usesysid IS NOT NULL
