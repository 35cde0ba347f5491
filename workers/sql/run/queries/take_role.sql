-- Takes the role named $1, and returns no row if there is none. SET ROLE by itself would read "none"
-- as no role, and cut a long name short. This runs under the caller's search_path.
SELECT pg_catalog.set_config('role', $1, false)
FROM pg_catalog.pg_roles WHERE rolname::pg_catalog.text OPERATOR(pg_catalog.=) $1::pg_catalog.text
