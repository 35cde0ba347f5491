-- Statements that give each of our routines without a search path the path $1, followed by its own
-- schema and public; and statements that undo that. A superuser's are all but those of extensions.
SELECT coalesce(string_agg(format('SELECT pg_catalog.set_config(''search_path'', %L, true); '
                                  'ALTER ROUTINE %s SET search_path FROM CURRENT;',
                                  concat_ws(', ', nullif($1, ''), p.pronamespace::regnamespace, 'public'),
                                  p.oid::regprocedure), ''), '') AS pin,
       coalesce(string_agg(format('ALTER ROUTINE %s RESET search_path;', p.oid::regprocedure), ''), '') AS unpin
FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
WHERE (pg_get_userbyid(p.proowner) = current_user OR current_setting('is_superuser')::boolean)
  AND p.oid >= 16384 AND l.lanname NOT IN ('internal', 'c')
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = p.tableoid AND objid = p.oid AND deptype = 'e')
  AND NOT EXISTS (SELECT FROM unnest(p.proconfig) AS item WHERE starts_with(item, 'search_path='))
