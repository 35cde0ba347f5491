-- Held for as long as a check uses the copy $1. It is not the sandbox's own lock, which a delete takes.
SELECT pg_advisory_lock(hashtextextended($1, 1))
