SELECT pg_catalog.split_part(setting, '=', 1) AS name
FROM pg_catalog.pg_db_role_setting s
JOIN pg_catalog.pg_database d ON d.oid = s.setdatabase, pg_catalog.unnest(s.setconfig) setting
WHERE d.datname = pg_catalog.current_database() AND s.setrole = 0
