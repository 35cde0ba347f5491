-- The event triggers that are enabled, and how.
SELECT evtname AS name, evtenabled AS mode
FROM pg_catalog.pg_event_trigger
WHERE evtenabled OPERATOR(pg_catalog.<>) 'D'
