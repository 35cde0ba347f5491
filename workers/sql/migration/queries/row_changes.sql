-- It follows "WITH earlier AS (...), later AS (...)": a table's rows before and after a run, each
-- with its `key`, the values to be `compared`, and all its `cells`. Gives up to three rows of each
-- kind of change, each with the `count` of its kind. Rows that share a key are matched one to one.
, changes AS (
    SELECT CASE WHEN e.key IS NULL THEN 'inserted' WHEN l.key IS NULL THEN 'deleted'
                ELSE 'updated' END AS kind,
           coalesce(e.key, l.key) AS key, e.cells AS before, l.cells AS after
    FROM (SELECT *, row_number() OVER (PARTITION BY key) AS copy FROM earlier) e
    FULL JOIN (SELECT *, row_number() OVER (PARTITION BY key) AS copy FROM later) l
           ON l.key = e.key AND l.copy = e.copy
    WHERE e.compared IS DISTINCT FROM l.compared
)
SELECT kind, count, cut.*
FROM (SELECT kind, count(*) FROM changes GROUP BY kind) kinds,
     -- Shorter keys first, so that 9 comes before 10.
     LATERAL (SELECT before, after FROM changes WHERE changes.kind = kinds.kind
              ORDER BY length(key::text), key, length((coalesce(before, after))[1]),
                       coalesce(before, after) COLLATE "C"
              LIMIT 3) sample,
     -- A value is cut at 200 characters. Its hash still tells whether it has changed.
     LATERAL (SELECT json_agg(CASE WHEN length(b) > 200 THEN left(b, 200) || '...' ELSE b END
                              ORDER BY place) AS before,
                     json_agg(CASE WHEN length(a) > 200 THEN left(a, 200) || '...' ELSE a END
                              ORDER BY place) AS after,
                     json_agg(hashtextextended(b COLLATE "C", 0) ORDER BY place) AS before_hashes,
                     json_agg(hashtextextended(a COLLATE "C", 0) ORDER BY place) AS after_hashes
              FROM unnest(sample.before, sample.after) WITH ORDINALITY AS cell (b, a, place)) cut
