-- This transaction's locks on, and changes to, the tables that existed before a migration.
-- $1 the tables' OIDs; $2 whether to describe untouched tables too. With $3, the `mark` of the
-- transaction's last probe, it lists only the locked tables whose locks, counters or file differ
-- from then, or whose name is among $4. ../README.md explains the result.
WITH held AS MATERIALIZED (
    SELECT relation AS oid, bit_or(CASE mode
               WHEN 'AccessExclusiveLock' THEN 256 WHEN 'ExclusiveLock' THEN 128
               WHEN 'ShareRowExclusiveLock' THEN 64 WHEN 'ShareLock' THEN 32
               WHEN 'ShareUpdateExclusiveLock' THEN 16 WHEN 'RowExclusiveLock' THEN 8
               WHEN 'RowShareLock' THEN 4 WHEN 'AccessShareLock' THEN 2 END) AS locks
    FROM pg_locks
    -- IS TRUE gets a hash table where the planner would choose a nested loop.
    WHERE (relation IN (SELECT unnest($1::oid[]))) IS TRUE AND pid = (SELECT pg_backend_pid())
      AND locktype = 'relation' AND mode <> 'SIReadLock'
    GROUP BY 1
), states AS MATERIALIZED (
    -- All of these only grow, so the sum changes if any does. Rows are written, and indexes read,
    -- only under a query's lock.
    SELECT oid, locks, (oid::int8 << 31) + (
               locks + (coalesce(pg_relation_filenode(oid), 0)::int8 << 12) +
               pg_stat_get_xact_numscans(oid) + CASE WHEN locks & 14 = 0 THEN 0 ELSE
                   pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) +
                   pg_stat_get_xact_tuples_deleted(oid) +
                   (SELECT coalesce(sum(pg_stat_get_xact_numscans(indexrelid)), 0)::int8
                    FROM pg_index WHERE indrelid = held.oid) END) % 2147483647 AS state
    FROM held
), changed AS MATERIALIZED (
    SELECT oid FROM states WHERE state NOT IN (SELECT unnest($3::int8[]))
), named AS MATERIALIZED (
    SELECT c.* FROM unnest($4::name[]) AS word,
         LATERAL (SELECT oid, relhassubclass FROM pg_class WHERE relname = word OFFSET 0) c
), listed AS (
    SELECT oid, locks FROM held
    WHERE $3 IS NULL OR oid = ANY (ARRAY(SELECT oid FROM changed UNION ALL SELECT oid FROM named))
       -- The statement may have altered a table's children, or a table that it reached otherwise.
       OR (SELECT coalesce(bool_or(relhassubclass), NOT EXISTS (SELECT FROM changed)) FROM named)
  UNION ALL
    -- Counters outlast a lock that is rolled back, and may be left from an earlier transaction.
    SELECT oid, 0 FROM unnest($1) AS t (oid)
    WHERE $3 IS NULL AND oid NOT IN (SELECT oid FROM held) AND (
        $2::boolean OR
        pg_stat_get_xact_numscans(oid) + pg_stat_get_xact_tuples_inserted(oid) +
        pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid) > 0 OR
        oid IN (SELECT indrelid FROM pg_index WHERE pg_stat_get_xact_numscans(indexrelid) > 0))
)
SELECT json_build_object(
    'lockTimeoutMs', (1000 * date_part('epoch', current_setting('lock_timeout')::interval))::int8,
    'unlinked', pg_stat_get_xact_tuples_deleted('pg_largeobject_metadata'::regclass),
    'mark', (SELECT array_agg(state)::text FROM states), 'partial', $3 IS NOT NULL,
    'tables', json_object_agg(t.oid, json_build_object(
        'locks', locks, 'scans', pg_stat_get_xact_numscans(t.oid),
        'indexScans', i.scans, 'entries', i.entries,
        'inserted', pg_stat_get_xact_tuples_inserted(t.oid),
        'updated', pg_stat_get_xact_tuples_updated(t.oid),
        'deleted', pg_stat_get_xact_tuples_deleted(t.oid),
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
FROM listed t, LATERAL (
    SELECT coalesce(sum(pg_stat_get_xact_numscans(indexrelid)), 0) AS scans,
           coalesce(sum(pg_stat_get_xact_tuples_returned(indexrelid))
                    FILTER (WHERE pg_stat_get_xact_numscans(indexrelid) > 0), 0) AS entries
    FROM pg_index WHERE indrelid = t.oid) i
