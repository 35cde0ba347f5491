-- For a caller's condition: the search path $1, and $2 ms, or less if the role has set less.
SELECT set_config('statement_timeout', LEAST($2::int8, nullif(reset_val::int8, 0))::text, true),
       set_config('search_path', $1, true)
FROM pg_settings WHERE name = 'statement_timeout'
