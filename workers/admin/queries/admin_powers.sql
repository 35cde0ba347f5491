SELECT rolname AS name, rolsuper OR (rolcreatedb AND rolcreaterole) AS enough
FROM pg_roles WHERE rolname = current_user
