-- What sessions of role $2 in database $1 start with. A later row overrides an earlier one.
SELECT split_part(item, '=', 1) AS name, substr(item, strpos(item, '=') + 1) AS value
FROM pg_db_role_setting s, unnest(s.setconfig) AS item
WHERE s.setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = $1))
  AND s.setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = $2))
  AND (s.setdatabase <> 0 OR s.setrole <> 0)
ORDER BY s.setrole <> 0, s.setdatabase <> 0
