-- What this dedicated cluster holds that no dump of its database $1 has, as one JSON array of
-- {kind, name}. The session is in the database postgres; OIDs below 16384 are initdb's.
SELECT coalesce(json_agg(extra), '[]') AS extras
FROM (SELECT 'database' AS kind, datname::text AS name
      FROM pg_database
      WHERE datname NOT IN ($1, 'postgres', 'template0', 'template1')
      UNION ALL
      SELECT 'database', 'postgres' WHERE EXISTS (SELECT FROM pg_depend WHERE objid >= 16384)
      UNION ALL
      SELECT 'replication_slot', slot_name FROM pg_replication_slots WHERE NOT temporary
      UNION ALL
      SELECT 'replication_origin', roname FROM pg_replication_origin WHERE roname !~ '^pg_'
      UNION ALL
      SELECT 'prepared_transaction', gid FROM pg_prepared_xacts
      ORDER BY kind, name
      LIMIT 1000) AS extra
