-- Ends the sessions of role $1 and those in its databases, where we may. Lists them all.
SELECT CASE WHEN pg_has_role(u.oid, 'USAGE') THEN pg_terminate_backend(a.pid) END
FROM pg_stat_activity a
JOIN pg_roles u ON u.oid = a.usesysid
JOIN pg_roles r ON r.rolname = $1
WHERE a.pid <> pg_backend_pid()
  AND (u.oid = r.oid OR a.datid IN (SELECT oid FROM pg_database WHERE datdba = r.oid))
