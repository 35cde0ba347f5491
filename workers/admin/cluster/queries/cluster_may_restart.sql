-- Whether a restart would end nobody's session, and leave the addresses as they are. $1 names the
-- lock monitor.
SELECT NOT EXISTS (SELECT FROM pg_catalog.pg_stat_activity
                   WHERE backend_type = 'client backend' AND pid <> pg_catalog.pg_backend_pid()
                     AND (usename, application_name) <> (current_user, $1))
       AND pg_catalog.current_setting('listen_addresses') = '127.0.0.1' AS harmless
