-- The statements that clients have sent to this database, most called first, each with the search
-- path of the role that sent it. It follows "WITH statements AS (the extension's view)". $1 is the
-- mark of our own statements. The text is NULL if the role may not see it, or the server has lost it.
, paths AS (
    SELECT r.oid, replace(coalesce(
        (SELECT substr(setting, length('search_path=') + 1)
         FROM pg_db_role_setting, unnest(setconfig) setting
         WHERE starts_with(setting, 'search_path=') AND setrole IN (0, r.oid)
           AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
         ORDER BY setrole DESC, setdatabase DESC LIMIT 1),
        (SELECT reset_val FROM pg_settings WHERE name = 'search_path' AND source = 'configuration file'),
        '"$user", public'), '"$user"', quote_ident(rolname)) AS path
    FROM pg_roles r WHERE r.oid IN (SELECT userid FROM statements)
)
SELECT CASE WHEN queryid IS NOT NULL THEN query END AS sql, path, sum(calls) AS calls, sum(rows) AS rows
FROM statements s LEFT JOIN paths ON paths.oid = userid
WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND calls > 0
  AND (to_jsonb(s) -> 'toplevel')::bool IS NOT FALSE
  AND (right(query, length($1::text)) = $1 OR query ~ '^DECLARE pgsandbox_') IS NOT TRUE
GROUP BY 1, 2, CASE WHEN queryid IS NULL OR query IS NULL THEN random() END
ORDER BY 3 DESC, 1
