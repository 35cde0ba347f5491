-- One message, and so one transaction. `power` is a role that this one is or can become, and that
-- is a superuser or, by Postgres's manual, can gain a superuser's access.
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL ROLE NONE;
SET LOCAL statement_timeout = 5000;
SELECT session_user AS role, pid,
       pid || '@' || extract(epoch FROM backend_start) AS mark, gen_random_uuid() AS random_mark,
       (SELECT rolname FROM pg_roles
        WHERE (rolsuper OR rolname IN ('pg_execute_server_program', 'pg_write_server_files',
                                       'pg_read_server_files'))
          AND pg_has_role(session_user, oid, 'MEMBER')
        ORDER BY rolname <> session_user, rolname LIMIT 1) AS power
FROM pg_stat_get_activity(pg_backend_pid())
