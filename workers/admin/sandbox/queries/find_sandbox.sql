-- Finds the sandbox with id $2 or name $3 in profile $1. Only a role with CREATEDB can rename its
-- database. A cluster is abandoned if it was meant for one command, and has outlived that.
SELECT database_id, database_name, role_name, role_password, owner, expires_at, state,
       cluster, created_at, sandbox_name, caller, expires_at <= now() AS expired,
       r.rolcreatedb AND NOT EXISTS (SELECT FROM pg_database
                                     WHERE datname = database_name::name AND datdba = r.oid) AS displaced,
       cluster IS NULL AND (r.rolcreatedb OR to_regrole(quote_ident(database_name)) IS NULL) AS unconfined,
       (cluster -> 'temporary')::boolean AND holds IS NULL
           AND created_at < now() - interval '10 seconds' AS abandoned
FROM (SELECT * FROM :meta.pgsandbox_databases WHERE database_id = $2 OR database_name = $3
      OFFSET 0) AS named -- or the index of all live rows might be chosen
LEFT JOIN pg_roles r ON r.rolname = role_name::name
WHERE profile_name = $1 AND deleted_at IS NULL AND isfinite(expires_at) AND :visible
