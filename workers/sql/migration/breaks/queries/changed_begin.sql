-- This goes before each other changed_*.sql query. $1 and $2 are a subject of interface.sql, before
-- and after the migration. $3 gives, for each table's OID, that of the table that is now in its place.
-- A query returns a row for each finding; interface.c lists the columns that it may have.
WITH pairs (relid, successor) AS (SELECT key::oid, value::oid FROM jsonb_each_text($3))
