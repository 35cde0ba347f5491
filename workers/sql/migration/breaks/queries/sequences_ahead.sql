-- For each column that a sequence feeds, the range of values that the sequence has yet to give.
-- $1 and $2 are the subject `feeds` of interface.sql and the sequences' positions before the
-- migration, and $3 and $4 the same after it.
WITH ranges AS (
    SELECT moment, f.*, CASE WHEN step > 0 THEN next ELSE seqmin END AS low,
           CASE WHEN step > 0 THEN seqmax ELSE next END AS high, next
    FROM (VALUES ('before', $1::jsonb, $2::jsonb), ('after', $3, $4)) s (moment, feeds, positions),
         jsonb_to_recordset(feeds) f (relid oid, attnum int, attname name, sequence oid, name text,
                                      relname name, step numeric, seqmin numeric, seqmax numeric),
         LATERAL (SELECT positions ->> sequence::text) p (place),
         LATERAL (SELECT split_part(place, ' ', 1)::numeric +
                         CASE WHEN split_part(place, ' ', 2)::boolean THEN step ELSE 0 END) n (next)
    WHERE place IS NOT NULL
)
SELECT a.relid, a.attnum, a.attname AS column, a.name AS sequence, a.relname, a.next,
       a.next IS DISTINCT FROM b.next AS moved,
       format('%I BETWEEN %s AND %s AND (%1$I - %4$s::numeric) %% %5$s = 0', a.attname, a.low, a.high,
              a.next, a.step) AS taken,
       CASE WHEN b.low <= a.low AND b.high >= a.high
            THEN format('BETWEEN %s AND %s', b.low, b.high) END AS earlier_range,
       format('SELECT setval(%L, %s(%I)::bigint) FROM %s;', a.name,
              CASE WHEN a.step > 0 THEN 'max' ELSE 'min' END, a.attname, a.relid::regclass) AS recipe
FROM ranges a LEFT JOIN ranges b ON b.moment = 'before' AND (b.relid, b.attnum) = (a.relid, a.attnum)
WHERE a.moment = 'after'
ORDER BY a.relid, a.attnum
