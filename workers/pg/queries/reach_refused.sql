-- After reach.sql: a function that the statement must not reach on a source with outlets, if any.
-- $5 is the functions that are outlets. $6 is false if the statement is only planned.
SELECT p.oid::regprocedure AS function, nullif(r.entry, p.proname) AS entry,
       CASE WHEN p.oid = ANY ($5::oid[]) THEN 'may act outside the transaction'
            WHEN r.kind = 'unseen' THEN 'runs code that cannot be checked'
            ELSE 'is VOLATILE' END AS reason
FROM reach r, LATERAL (SELECT oid, proname, provolatile, prolang FROM pg_proc WHERE oid = r.id OFFSET 0) p
WHERE (r.kind = 'unseen' OR r.kind = 'function' AND
       (p.oid = ANY ($5) OR p.oid >= 16384 AND p.provolatile = 'v' AND p.prolang <> 13))
  AND ($6 OR r.planned OR p.provolatile <> 'v')
ORDER BY r.entry IS DISTINCT FROM p.proname, p.oid <> ALL ($5), r.kind, p.oid, r.entry
LIMIT 1
