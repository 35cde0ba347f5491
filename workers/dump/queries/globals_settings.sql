-- What ALTER ROLE and ALTER DATABASE have set that holds in this database, each as JSON, but for the
-- role $1. A setting without a role is for every role.
SELECT json_build_object('role', r.rolname, 'inDatabase', s.setdatabase <> 0,
                         'name', split_part(setting, '=', 1),
                         'value', substr(setting, strpos(setting, '=') + 1)) AS item
FROM pg_db_role_setting s LEFT JOIN pg_roles r ON r.oid = s.setrole,
     unnest(s.setconfig) WITH ORDINALITY AS config (setting, place)
WHERE s.setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
  AND coalesce(r.rolname !~ '^pg_' AND r.rolname <> $1, true)
ORDER BY r.rolname, s.setdatabase, place
