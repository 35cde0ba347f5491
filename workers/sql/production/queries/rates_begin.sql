-- Two tables to time work on. Narrow rows show the cost of a row, and wide ones that of a byte.
BEGIN READ WRITE;
SET LOCAL ROLE NONE;
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL statement_timeout = 0;
SET LOCAL enable_seqscan = on;
SET LOCAL jit = off;
CREATE SCHEMA pgsandbox_rates;
CREATE TABLE pgsandbox_rates.narrow AS
    SELECT n AS id, md5(n::text) AS word FROM generate_series(1, 20000) n;
CREATE TABLE pgsandbox_rates.wide AS
    SELECT n AS id, repeat(md5(n::text), 50) AS word FROM generate_series(1, 2000) n;
SELECT (SELECT count(*) FROM pgsandbox_rates.narrow) AS rows,
       pg_relation_size('pgsandbox_rates.wide') AS bytes
