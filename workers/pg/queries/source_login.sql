-- What is learnt at the login. It follows the definition of `outlets`, from source_outlets.sql.
-- `power` is a role that this one is or can become, and that is a superuser or, by Postgres's
-- manual, can gain a superuser's access.
SELECT session_user AS role, pid,
       pid || '@' || extract(epoch FROM backend_start) AS mark, gen_random_uuid() AS random_mark,
       (SELECT rolname FROM pg_roles
        WHERE (rolsuper OR rolname IN ('pg_execute_server_program', 'pg_write_server_files',
                                       'pg_read_server_files'))
          AND pg_has_role(session_user, oid, 'MEMBER')
        ORDER BY rolname <> session_user, rolname LIMIT 1) AS power,
       -- Escaped, since a name in a SQL_ASCII database need not be UTF-8.
       (SELECT CASE getdatabaseencoding()
                   WHEN 'SQL_ASCII' THEN encode(convert_to(outlet, 'SQL_ASCII'), 'escape')
                   ELSE outlet END
        FROM outlets ORDER BY rank, outlet LIMIT 1) AS outlet,
       ARRAY(SELECT function FROM outlets WHERE function IS NOT NULL) AS outlet_functions,
       EXISTS (SELECT FROM pg_class WHERE relrowsecurity) AS has_row_security
FROM pg_stat_get_activity(pg_backend_pid())
