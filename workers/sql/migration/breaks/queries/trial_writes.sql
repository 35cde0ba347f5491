-- Statements that fire each table's triggers and rules, on its first row. An INSERT of a row that is
-- there may stop at a unique key, before any AFTER trigger, so a second one deletes the row first.
SELECT c.oid, c.oid::regclass AS name, c.relname, w.event, w.sql
FROM (SELECT relid, bit_or(events) AS events
      FROM (SELECT tgrelid, tgtype::int FROM pg_trigger
            WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgparentid = 0
            UNION ALL SELECT ev_class, CASE ev_type WHEN '3' THEN 4 WHEN '4' THEN 8 ELSE 16 END
            FROM pg_rewrite WHERE ev_type <> '1') code (relid, events)
      GROUP BY 1) code
JOIN pg_class c ON c.oid = relid AND c.relkind IN ('r', 'p') AND c.relpersistence <> 't',
LATERAL (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum),
                string_agg(format('%I = %1$I', attname), ', ') FILTER (WHERE attidentity <> 'a')
         FROM pg_attribute
         WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
        ) a (columns, assignments),
LATERAL format('FROM %s%s LIMIT 1', c.oid::regclass, ' ORDER BY ' || (
            SELECT string_agg(pg_get_indexdef(indexrelid, k, true), ', ' ORDER BY k)
            FROM pg_index, generate_series(1, indnkeyatts) k WHERE indrelid = c.oid AND indisprimary)
        ) first_row,
LATERAL format('WHERE tableoid = (SELECT tableoid %s) AND ctid = (SELECT ctid %1$s)', first_row) only_it,
LATERAL (VALUES
    (1, 16, 'UPDATE', format('UPDATE %s SET %s %s', c.oid::regclass, assignments, only_it)),
    (2, 8, 'DELETE', format('DELETE FROM %s %s', c.oid::regclass, only_it)),
    (3, 4, 'INSERT', format('INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %2$s %s',
                               c.oid::regclass, columns, first_row)),
    (4, 4, 'DELETE and INSERT', format(
        'WITH gone AS (DELETE FROM %s %s RETURNING *) '
        'INSERT INTO %1$s (%3$s) OVERRIDING SYSTEM VALUE SELECT %3$s FROM gone',
        c.oid::regclass, only_it, columns))) w (place, bit, event, sql)
WHERE events & w.bit <> 0 AND assignments IS NOT NULL
  AND c.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
  AND (place < 4 OR NOT c.relhasrules AND EXISTS (
      SELECT FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion)))
ORDER BY c.oid, place
