-- This transaction's locks on, and changes to, the tables that existed before a migration.
-- $1 the tables' OIDs; $2 the oldest transaction whose changes count, or null for this one;
-- $3 whether to describe untouched tables too.
-- workers/sql/migration/README.md explains the result.
WITH held AS MATERIALIZED (
    SELECT relation AS oid,
           bit_or(1 << array_position(
               ARRAY['AccessShareLock', 'RowShareLock', 'RowExclusiveLock',
                     'ShareUpdateExclusiveLock', 'ShareLock', 'ShareRowExclusiveLock',
                     'ExclusiveLock', 'AccessExclusiveLock'], mode)) AS locks
    FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' GROUP BY 1
), indexes AS MATERIALIZED (
    SELECT indrelid AS oid, sum(pg_stat_get_xact_numscans(indexrelid)) AS scans,
           sum(pg_stat_get_xact_tuples_returned(indexrelid)) AS entries
    FROM pg_index WHERE pg_stat_get_xact_numscans(indexrelid) > 0 GROUP BY 1
), renewed AS MATERIALIZED (
    SELECT DISTINCT coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = c.oid), c.oid) AS oid
    FROM pg_class c
    WHERE age(c.xmin) <= (SELECT age(coalesce($2::xid, pg_current_xact_id_if_assigned()::xid)))
), tables AS (
    SELECT t.oid, coalesce(h.locks, 0) AS locks, coalesce(i.scans, 0) AS index_scans,
           coalesce(i.entries, 0) AS entries, pg_stat_get_xact_numscans(t.oid) AS scans,
           pg_stat_get_xact_tuples_inserted(t.oid) AS inserted,
           pg_stat_get_xact_tuples_updated(t.oid) AS updated,
           pg_stat_get_xact_tuples_deleted(t.oid) AS deleted,
           $3::boolean OR r.oid IS NOT NULL OR h.locks >= 1 << 4 AS may_differ
    FROM unnest($1::oid[]) AS t (oid)
    LEFT JOIN held h USING (oid) LEFT JOIN indexes i USING (oid) LEFT JOIN renewed r USING (oid)
)
SELECT json_build_object(
    'lockTimeoutMs', (1000 * date_part('epoch', current_setting('lock_timeout')::interval))::int8,
    'tables', json_object_agg(t.oid, json_build_object(
        'locks', locks, 'scans', scans, 'indexScans', index_scans, 'entries', entries,
        'inserted', inserted, 'updated', updated, 'deleted', deleted,
        'parts', CASE WHEN may_differ THEN (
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
                SELECT 'i' || indexrelid,
                       CASE WHEN indisvalid THEN (SELECT relfilenode::text FROM pg_class
                                                  WHERE oid = indexrelid) ELSE '0' END
                FROM pg_index WHERE indrelid = t.oid
              UNION ALL
                SELECT 'k' || oid, contype::text || ':' || CASE
                           WHEN convalidated THEN 'true'
                           WHEN to_jsonb(k) ->> 'conenforced' = 'false' THEN 'unenforced'
                           ELSE 'false' END
                FROM pg_constraint k WHERE conrelid = t.oid AND contype IN ('c', 'f')
            ) AS parts (part, value) WHERE value IS NOT NULL) END)))
FROM tables t
WHERE may_differ OR locks + scans + index_scans + inserted + updated + deleted > 0
