-- For the migration's own sessions. Postgres would scan a small table even for a single row.
ALTER ROLE SESSION_USER SET enable_seqscan = off;
ALTER ROLE SESSION_USER SET jit = off;
-- What a parallel worker reads is not counted for its transaction.
ALTER ROLE SESSION_USER SET max_parallel_workers = 0
