-- What ALTER DATABASE has set, and the custom settings that ALTER ROLE has set for this login, which
-- pg_settings does not show; and, wherever they were set, the values that this session began with
-- for the settings that change a query's result or plan. A copy's role has another name, so a
-- schema that the search path finds as "$user" is named outright. `origin` tells whose value it is.
(SELECT DISTINCT ON (lower(name)) true AS of_database, name, substr(item, strpos(item, '=') + 1) AS value,
        'database' AS origin
 FROM pg_db_role_setting, unnest(setconfig) AS item, split_part(item, '=', 1) AS name
 WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
   AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
   AND (setdatabase <> 0 AND setrole = 0 OR strpos(name, '.') > 0)
 ORDER BY lower(name), setrole = 0, setdatabase = 0)
UNION ALL
SELECT false, name,
       CASE WHEN name = 'search_path' AND to_regnamespace(quote_ident(current_user)) IS NOT NULL
            THEN array_to_string(ARRAY(
                SELECT CASE btrim(part, ' "') WHEN '$user' THEN quote_ident(current_user) ELSE part END
                FROM unnest(string_to_array(reset_val, ',')) AS part), ',')
            ELSE reset_val END,
       CASE WHEN source IN ('user', 'database user', 'client')
                 OR name = 'search_path' AND to_regnamespace(quote_ident(current_user)) IS NOT NULL THEN 'login'
            WHEN source IN ('database', 'global') THEN 'database' ELSE 'server' END
FROM pg_settings
WHERE context = 'user'
  AND (name ~ '^(enable_|geqo|min_parallel_)|_(cost|collapse_limit)$'
       OR name IN ('TimeZone', 'DateStyle', 'IntervalStyle', 'search_path', 'lc_monetary', 'lc_numeric',
                   'lc_time', 'default_text_search_config', 'default_transaction_isolation',
                   'standard_conforming_strings', 'array_nulls', 'transform_null_equals', 'bytea_output',
                   'xmlbinary', 'xmloption', 'jit', 'work_mem', 'hash_mem_multiplier',
                   'effective_cache_size', 'default_statistics_target', 'constraint_exclusion',
                   'cursor_tuple_fraction', 'plan_cache_mode', 'recursive_worktable_factor',
                   'max_parallel_workers_per_gather', 'parallel_leader_participation'))
