-- Columns that an INSERT could leave out, and now cannot. One that never had a default counts only
-- if it held NULLs. `insert` leaves it out, to show whether a trigger fills it in.
, was AS (
    SELECT * FROM jsonb_to_recordset($1) x (relid oid, attnum int, attname name, atttypid oid,
                                            filled bool, value text, required bool)
    JOIN pairs USING (relid)
), now AS (
    SELECT p.relid, p.successor, x.attnum, x.attname, x.atttypid
    FROM jsonb_to_recordset($2) x (relid oid, attnum int, attname name, atttypid oid, required bool)
    JOIN pairs p ON p.successor = x.relid WHERE required
), found AS (
    SELECT n.*, coalesce(a.attname, b.attname) AS old_name, coalesce(a.filled, b.filled) AS filled,
           CASE WHEN a.atttypid = n.atttypid AND a.value !~ 'nextval' THEN a.value END AS value
    FROM now n
    LEFT JOIN was a ON a.relid = n.relid AND a.attname = n.attname
    LEFT JOIN was b ON b.relid = n.successor AND b.attnum = n.attnum
    WHERE coalesce(a.required, b.required) IS NOT TRUE
)
SELECT relid, attname AS column, attname AS name, CASE WHEN filled THEN 'default' END AS word,
       CASE WHEN filled IS NOT TRUE THEN 'n' || attnum END AS part,
       CASE WHEN NOT filled THEN old_name END AS if_it_had_nulls,
       format('Column %I of %s %s. An INSERT that leaves it out will fail.', attname,
              successor::regclass,
              CASE WHEN filled THEN 'is NOT NULL, and lost its default'
                   WHEN NOT filled THEN 'held NULLs, and is now NOT NULL with no default'
                   ELSE 'is new, and NOT NULL with no default' END) AS message,
       E'-- Until all running code gives it a value:\n' || CASE
           WHEN value IS NOT NULL
           THEN format('ALTER TABLE %s ALTER %I SET DEFAULT %s;', successor::regclass, attname, value)
           WHEN (SELECT attnotnull FROM pg_attribute a WHERE attrelid = successor AND a.attnum = f.attnum)
                AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = successor AND contype = 'p'
                                                            AND attnum = ANY (conkey))
           THEN format('ALTER TABLE %s ALTER %I DROP NOT NULL;', successor::regclass, attname)
           END AS recipe,
       CASE WHEN mentioned IS NOT NULL THEN (
           SELECT format('INSERT INTO %1$s %2$s OVERRIDING SYSTEM VALUE SELECT %3$s FROM (SELECT) one '
                         'LEFT JOIN (TABLE %1$s LIMIT 1) t ON true', successor::regclass,
                         '(' || string_agg(quote_ident(a.attname), ', ') || ')',
                         string_agg(quote_ident(a.attname), ', '))
           FROM pg_attribute a WHERE attrelid = successor AND a.attnum > 0 AND a.attnum <> f.attnum
                                 AND NOT attisdropped AND attgenerated = '') END AS insert,
       mentioned AS trigger_names_it
FROM found f, LATERAL (
    SELECT bool_or(strpos(lower((SELECT prosrc FROM pg_proc WHERE oid = tgfoid) || encode(tgargs, 'escape')),
                          lower(attname)) > 0)
    FROM pg_trigger WHERE tgrelid = successor AND tgtype & 7 = 7 AND tgenabled IN ('O', 'A')
) g (mentioned)
ORDER BY relid, attnum
