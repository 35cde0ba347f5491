SELECT 'schema' AS kind, n.tableoid || ':' || n.oid AS id, n.nspname AS name,
       pg_get_userbyid(n.nspowner) AS owner,
       to_json(n.nspacl) AS grants, to_json(acldefault('n', n.nspowner)) AS _usual_grants
FROM pg_namespace n WHERE :user_schema ORDER BY n.nspname
