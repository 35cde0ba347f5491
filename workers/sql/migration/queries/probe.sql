-- This transaction's locks on, and changes to, the tables that existed before a migration.
-- $1 the tables' OIDs; $2 whether to describe untouched tables too. With $3, the `mark` of the
-- transaction's last probe, it lists only the locked tables whose locks, counters or file differ
-- from then, or whose name is among $4. ../README.md explains the result.
WITH held AS MATERIALIZED (
    SELECT relation AS oid,
           bit_or(1 << array_position(
               ARRAY['AccessShareLock', 'RowShareLock', 'RowExclusiveLock',
                     'ShareUpdateExclusiveLock', 'ShareLock', 'ShareRowExclusiveLock',
                     'ExclusiveLock', 'AccessExclusiveLock'], mode)) AS locks
    FROM pg_locks WHERE pid = (SELECT pg_backend_pid()) AND locktype = 'relation' GROUP BY 1
), indexes AS MATERIALIZED (
    SELECT indrelid AS oid, sum(pg_stat_get_xact_numscans(indexrelid))::int8 AS scans,
           sum(pg_stat_get_xact_tuples_returned(indexrelid)) AS entries
    FROM pg_index WHERE indexrelid >= 16384 AND pg_stat_get_xact_numscans(indexrelid) > 0 GROUP BY 1
), counted AS MATERIALIZED (
    SELECT t.oid, coalesce(h.locks, 0) AS locks, coalesce(i.scans, 0) AS index_scans,
           coalesce(i.entries, 0) AS entries, pg_stat_get_xact_numscans(t.oid) AS scans,
           pg_stat_get_xact_tuples_inserted(t.oid) AS inserted,
           pg_stat_get_xact_tuples_updated(t.oid) AS updated,
           pg_stat_get_xact_tuples_deleted(t.oid) AS deleted
    FROM unnest($1::oid[]) AS t (oid) LEFT JOIN held h USING (oid) LEFT JOIN indexes i USING (oid)
    WHERE $3::int8[] IS NULL OR h.locks > 0
), touched AS MATERIALIZED (
    -- Locks and counters only grow, so their sum changes if any of them does.
    SELECT c.*, (oid::int8 << 31) +
                (total + (coalesce(pg_relation_filenode(oid), 0)::int8 << 12)) % 2147483647 AS state
    FROM counted c,
         LATERAL (SELECT locks + scans + index_scans + inserted + updated + deleted) AS s (total)
    WHERE $2::boolean OR total > 0
), changed AS MATERIALIZED (
    SELECT oid FROM touched WHERE state NOT IN (SELECT unnest($3))
), named AS MATERIALIZED (
    SELECT c.* FROM unnest($4::name[]) AS word,
         LATERAL (SELECT oid, relhassubclass FROM pg_class WHERE relname = word OFFSET 0) c
), listed AS (
    SELECT * FROM touched
    WHERE oid IN (SELECT oid FROM changed UNION ALL SELECT oid FROM named)
       -- The statement may have altered a table's children, or a table that it reached otherwise.
       OR (SELECT coalesce(bool_or(relhassubclass), NOT EXISTS (SELECT FROM changed)) FROM named)
)
SELECT json_build_object(
    'lockTimeoutMs', (1000 * date_part('epoch', current_setting('lock_timeout')::interval))::int8,
    'unlinked', pg_stat_get_xact_tuples_deleted('pg_largeobject_metadata'::regclass),
    'mark', (SELECT array_agg(state)::text FROM touched), 'partial', $3 IS NOT NULL,
    'tables', json_object_agg(t.oid, json_build_object(
        'locks', locks, 'scans', scans, 'indexScans', index_scans, 'entries', entries,
        'inserted', inserted, 'updated', updated, 'deleted', deleted,
        'parts', CASE WHEN $2 OR locks >= 1 << 4 THEN (
            SELECT coalesce(json_object_agg(part, value), '{}') FROM (
                SELECT p.* FROM pg_class c, LATERAL (VALUES
                    ('t', c.oid::regclass::text), ('f', c.relfilenode::text),
                    ('s', c.reltablespace::text), ('p', c.relispartition::text)) p
                WHERE c.oid = t.oid
              UNION ALL
                SELECT p.* FROM pg_attribute a, LATERAL (VALUES
                    ('c' || a.attnum, a.attname::text),
                    ('y' || a.attnum, a.atttypid || ':' || a.atttypmod),
                    ('n' || a.attnum, nullif(a.attnotnull, false)::text)) p
                WHERE a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
              UNION ALL
                SELECT 'i' || indexrelid, CASE WHEN indisvalid
                           THEN coalesce(pg_relation_filenode(indexrelid), 0)::text ELSE '0' END
                FROM pg_index WHERE indrelid = t.oid
              UNION ALL
                SELECT 'k' || oid, contype::text || ':' || CASE
                           WHEN convalidated THEN 'true'
                           WHEN to_jsonb(k) ->> 'conenforced' = 'false' THEN 'unenforced'
                           ELSE 'false' END
                FROM pg_constraint k WHERE conrelid = t.oid AND contype IN ('c', 'f')
            ) AS parts (part, value) WHERE value IS NOT NULL) END)))
FROM listed t
