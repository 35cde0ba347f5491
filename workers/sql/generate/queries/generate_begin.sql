-- The search path stays the sandbox's own, since the functions in its CHECKs may rely on it.
BEGIN ISOLATION LEVEL REPEATABLE READ READ WRITE;
SET LOCAL DateStyle = 'ISO, MDY';
SET LOCAL IntervalStyle = postgres;
SET LOCAL TimeZone = 'UTC';
SET LOCAL standard_conforming_strings = on;
SET LOCAL quote_all_identifiers = off;
SET LOCAL row_security = off;
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = '10s';
SET LOCAL jit = off;
-- A foreign key's check keeps the plan that it made while its table was still small.
SET LOCAL enable_seqscan = off;
SET CONSTRAINTS ALL IMMEDIATE;
-- A replica checks no foreign key.
SELECT set_config('session_replication_role', 'origin', true)
WHERE current_setting('session_replication_role') = 'replica';
SELECT pg_current_xact_id();
SELECT string_agg(format('ALTER EVENT TRIGGER %I DISABLE;', evtname), '') AS suspend,
       string_agg(format('ALTER EVENT TRIGGER %I ENABLE %s;', evtname,
                         CASE evtenabled WHEN 'A' THEN 'ALWAYS' END), '') AS resume
FROM pg_event_trigger WHERE evtenabled IN ('O', 'A') AND pg_has_role(evtowner, 'USAGE')
