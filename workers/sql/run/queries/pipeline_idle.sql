-- After DISCARD ALL: hands in the statistics, repeats session_settings(), and takes the name $1.
SELECT pg_catalog.pg_stat_force_next_flush(), pg_catalog.set_config('extra_float_digits', '1', false),
       pg_catalog.set_config('client_connection_check_interval', '1000', false),
       pg_catalog.set_config('application_name', $1, false)
