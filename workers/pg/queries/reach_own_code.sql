-- After reach.sql: a function that is neither Postgres's nor an extension's, if any is reached.
SELECT r.id::regprocedure AS function
FROM reach r
WHERE r.kind = 'function' AND r.id >= 16384 AND NOT EXISTS (
    SELECT FROM pg_depend
    WHERE classid = 'pg_proc'::regclass AND objid = r.id AND deptype IN ('e', 'i'))
ORDER BY r.id
LIMIT 1
