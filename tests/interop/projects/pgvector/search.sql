INSERT INTO document VALUES ('cats', '[1, 0.1, 0]'), ('dogs', '[0.8, 0.5, 0]'), ('taxes', '[0, 0, 1]');
SET enable_seqscan = off;
SELECT title FROM document ORDER BY embedding <=> '[1, 0, 0]' LIMIT 2;
