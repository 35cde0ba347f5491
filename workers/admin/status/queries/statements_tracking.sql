-- Why the statements of role $1 in database $2 would not be counted, or NULL.
SELECT CASE
    WHEN NOT EXISTS (SELECT FROM pg_settings WHERE name = 'pg_stat_statements.max')
        THEN 'the server has not loaded pg_stat_statements'
    WHEN NOT pg_has_role('pg_read_all_stats', 'usage')
        THEN 'the admin is not a member of pg_read_all_stats'
    WHEN lower(coalesce(own->>'pg_stat_statements.track',
                        current_setting('pg_stat_statements.track'))) = 'none'
        THEN 'pg_stat_statements.track is none'
    WHEN lower(coalesce(own->>'compute_query_id', current_setting('compute_query_id', true)))
         IN ('off', 'false', 'no', '0')
        THEN 'compute_query_id is off'
    END AS obstacle
-- The most specific setting comes last, and so wins.
FROM (SELECT jsonb_object_agg(split_part(setting, '=', 1), split_part(setting, '=', 2)
                              ORDER BY setrole, setdatabase) AS own
      FROM pg_db_role_setting, unnest(setconfig) setting
      WHERE setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = $1))
        AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = $2))) settings
