-- After reach.sql, once the statement has run: the tables that it read under a policy which can hide
-- rows. Its locks tell which of the names were tables that it opened.
SELECT DISTINCT r.id::regclass::text COLLATE "C" AS name
FROM reach r
WHERE r.kind = 'secured' AND r.id IN (TABLE opened)
  AND ($4 OR has_any_column_privilege(r.reader, r.id, 'SELECT') AND NOT (
      -- Every row shows if some permissive policy, and each restrictive one, is USING (true).
      SELECT coalesce(bool_or(polpermissive AND shows_all) AND bool_and(polpermissive OR shows_all), false)
      FROM pg_policy,
           LATERAL (SELECT CASE WHEN polqual::text LIKE '{CONST %' THEN pg_get_expr(polqual, 0) = 'true'
                                ELSE false END) q (shows_all)
      WHERE polrelid = r.id AND polcmd IN ('r', '*') AND polqual IS NOT NULL
        AND EXISTS (SELECT FROM unnest(polroles) role
                    WHERE role = 0 OR pg_has_role(r.reader, role, 'USAGE'))))
ORDER BY 1
