-- Values print the same way throughout, and no function of the sandbox's stands in for a built-in.
SET ROLE NONE;
SET search_path = pg_catalog, pg_temp;
SET DateStyle = 'ISO, MDY';
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET bytea_output = hex;
SET standard_conforming_strings = on;
SET quote_all_identifiers = off;
SET row_security = off;
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET jit = off;
SET enable_seqscan = on;
SET work_mem = '64MB';
CREATE TEMPORARY TABLE saved_rows (source oid, cells text[]);
CREATE INDEX ON saved_rows (source);
SELECT set_config(name, '0', false) FROM pg_settings
WHERE name IN ('idle_session_timeout', 'transaction_timeout')
