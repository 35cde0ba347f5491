-- Views that have come to show a table's rows past its policies. A view in the place of a renamed
-- table is left to replacement_view.sql.
, was AS (
    SELECT * FROM jsonb_to_recordset($1) x (oid oid, name text, relid oid) LEFT JOIN pairs USING (relid)
)
SELECT n.oid AS view, n.name AS object, v.relname AS name, 'view' AS word, min(p.relid) AS relid,
       format('%s reads %s with its owner''s rights, so the policies do not hold for those who use the view.',
              n.name, string_agg(n.relid::regclass::text, ' and ' ORDER BY n.relid)) AS message,
       CASE WHEN v.relkind = 'v' AND current_setting('server_version_num')::int >= 150000
            THEN format('ALTER VIEW %s SET (security_invoker);', n.name) END AS recipe
FROM jsonb_to_recordset($2) n (oid oid, name text, relid oid)
JOIN pg_class v USING (oid) LEFT JOIN pairs p ON p.successor = n.relid
WHERE NOT EXISTS (SELECT FROM was w WHERE w.successor = n.relid AND (w.name = n.name OR w.oid = n.oid))
GROUP BY n.oid, n.name, v.relname, v.relkind
ORDER BY 2
