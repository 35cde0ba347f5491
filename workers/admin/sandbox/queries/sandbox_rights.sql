-- What sandbox $1 was given when it was made. The role of a dedicated one is in its own cluster.
SELECT extensions, (SELECT rolcreatedb FROM pg_roles WHERE rolname = role_name::name) AS creates
FROM :meta.pgsandbox_databases WHERE database_id = $1
