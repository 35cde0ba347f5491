-- Puts back what probe_enter.sql pinned. An implicit transaction can have no savepoint for that.
SELECT set_config('search_path', $1, true),
       set_config('jit', $2, true),
       set_config('statement_timeout', $3, true),
       set_config('plan_cache_mode', $4, true),
       set_config('client_encoding', $5, true),
       set_config('enable_seqscan', $6, true),
       set_config('enable_mergejoin', $7, true)
