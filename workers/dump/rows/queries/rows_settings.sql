-- Values are written in forms that every server reads back exactly. A policy that would hide a row
-- is an error. The clone has its own time limit, and the session idles while the schema is restored.
SELECT pg_catalog.set_config(name, value, false)
FROM (VALUES ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'),
             ('bytea_output', 'hex'), ('standard_conforming_strings', 'on'),
             ('quote_all_identifiers', 'off'), ('row_security', 'off'), ('jit', 'off'),
             ('synchronize_seqscans', 'off'), ('statement_timeout', '0'), ('lock_timeout', '0'),
             ('idle_in_transaction_session_timeout', '0'), ('transaction_timeout', '0'),
             ('client_connection_check_interval', '1000')) AS wanted (name, value)
WHERE pg_catalog.current_setting(name, true) IS NOT NULL
