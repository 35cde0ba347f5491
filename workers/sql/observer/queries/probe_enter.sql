-- Pins the settings that the probe depends on, and returns them as they were. The migration may
-- have set any search path, so every name is qualified.
SELECT pg_catalog.current_setting('search_path'),
       pg_catalog.current_setting('jit'),
       pg_catalog.current_setting('statement_timeout'),
       pg_catalog.current_setting('plan_cache_mode'),
       pg_catalog.current_setting('client_encoding'),
       pg_catalog.current_setting('enable_seqscan'),
       pg_catalog.current_setting('enable_mergejoin'),
       EXISTS (SELECT FROM pg_catalog.pg_cursor() WHERE name OPERATOR(pg_catalog.=) $1),
       EXISTS (SELECT FROM pg_catalog.pg_prepared_statement() WHERE name OPERATOR(pg_catalog.=) $2),
       pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true),
       pg_catalog.set_config('jit', 'off', true),
       pg_catalog.set_config('statement_timeout', '0', true),
       pg_catalog.set_config('plan_cache_mode', 'force_generic_plan', true),
       pg_catalog.set_config('client_encoding', 'UTF8', true),
       pg_catalog.set_config('enable_seqscan', 'on', true),
       pg_catalog.set_config('enable_mergejoin', 'off', true)
