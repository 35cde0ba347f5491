-- The other clients' connections by role, most first, with the sandbox if the role is one's. An
-- admin that is no superuser may not see backend_type, so it counts parallel workers too.
-- For a named token, all roles but those of its own sandboxes are one, which has no name.
SELECT CASE WHEN :visible THEN a.usename END AS role_name,
       s.database_id, s.database_name, count(*) AS connections
FROM pg_stat_activity a
LEFT JOIN :meta.pgsandbox_databases s ON s.role_name = a.usename::text AND s.deleted_at IS NULL
     AND :visible
WHERE a.datid IS NOT NULL AND a.usename IS NOT NULL AND a.pid <> pg_backend_pid()
  AND coalesce(a.backend_type, 'client backend') = 'client backend'
GROUP BY 1, 2, 3
ORDER BY connections DESC, role_name
