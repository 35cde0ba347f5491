-- Tables whose row security was turned off, was turned on with no policy that admits a row, or lost
-- a policy. A policy counts as replaced if a new one of its kind covers the same commands.
, was AS (
    SELECT * FROM jsonb_to_recordset($1) x (relid oid, forced bool, policies jsonb)
), now AS (
    SELECT * FROM jsonb_to_recordset($2) x (relid oid, forced bool, policies jsonb)
), found AS (
    SELECT p.relid, successor, successor::regclass::text AS name, w.policies,
           (SELECT relname FROM pg_class WHERE oid = successor),
           w.relid IS NOT NULL AND n.relid IS NULL AS disabled, w.forced AND NOT n.forced AS unforced,
           (w.relid IS NULL OR n.forced > w.forced) AND n.relid IS NOT NULL AND
           NOT coalesce(n.policies @> '[{"polpermissive": true}]', false) AS closed
    FROM pairs p LEFT JOIN was w USING (relid) LEFT JOIN now n ON n.relid = successor
    WHERE (w.forced, w.policies) IS DISTINCT FROM (n.forced, n.policies)
)
SELECT relid, coalesce(l.first, relname) AS name,
       CASE WHEN l.first IS NULL THEN 'security' ELSE 'drop' END AS word,
       concat_ws(' ',
           CASE WHEN disabled THEN format('%s no longer has row security, so its grants alone decide who sees a row.', name) END,
           CASE WHEN unforced THEN format('The policies of %s no longer hold for its owner.', name) END,
           CASE WHEN closed THEN format('%s has row security, and no policy that admits a row. Roles that it applies to will find it empty, and cannot write.', name) END,
           CASE WHEN l.first IS NOT NULL THEN format('%s lost %s, so roles may see or write other rows than before.', name, l.names) END
       ) AS message,
       nullif(concat_ws(E'\n',
           CASE WHEN disabled THEN format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY;', name) END,
           CASE WHEN unforced THEN format('ALTER TABLE %s FORCE ROW LEVEL SECURITY;', name) END,
           CASE WHEN closed THEN format(E'-- In the same transaction. Narrow it to the rows that each role may use:\n'
                                         'CREATE POLICY every_row ON %s USING (true);', name) END,
           l.recipe), '') AS recipe
FROM found, LATERAL (
    SELECT min(polname::text), string_agg(format('the policy %I', polname), ' and '),
           E'-- Keep it, or put another in its place in the same transaction:\n' || string_agg(
           format('CREATE POLICY %I ON %s%s FOR %s TO %s%s%s;', polname, name,
                  CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
                  CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                              WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                  (SELECT string_agg(coalesce(nullif(r, 0)::regrole::text, 'PUBLIC'), ', ')
                   FROM unnest(polroles) r),
                  ' USING (' || qual || ')', ' WITH CHECK (' || with_check || ')'), E'\n')
    FROM jsonb_to_recordset(policies) o (oid oid, polname name, polcmd text, polpermissive bool,
                                         polroles oid[], qual text, with_check text)
    WHERE NOT EXISTS (
        SELECT FROM pg_policy n WHERE polrelid = successor AND (n.oid = o.oid OR
            n.polpermissive = o.polpermissive AND NOT policies @> jsonb_build_array(jsonb_build_object('oid', n.oid))
            AND (n.polname = o.polname OR '*' IN (n.polcmd::text, o.polcmd) OR n.polcmd::text = o.polcmd)))
) l (first, names, recipe)
WHERE disabled OR unforced OR closed OR l.first IS NOT NULL
ORDER BY relid
