-- A statement of its own, so that count_dedicated.sql sees the last holder's commit.
SELECT pg_advisory_xact_lock(hashtextextended('pgsandbox dedicated', 0))
