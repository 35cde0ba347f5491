-- The cluster's roles, each as JSON, but for the built-in ones and $1. pg_roles shows no passwords.
SELECT json_strip_nulls(json_build_object(
           'name', rolname, 'superuser', nullif(rolsuper, false), 'inherit', nullif(rolinherit, false),
           'createRole', nullif(rolcreaterole, false), 'createDb', nullif(rolcreatedb, false),
           'login', nullif(rolcanlogin, false), 'replication', nullif(rolreplication, false),
           'bypassRls', nullif(rolbypassrls, false), 'connectionLimit', nullif(rolconnlimit, -1),
           'validUntil', rolvaliduntil, 'comment', shobj_description(oid, 'pg_authid'))) AS item
FROM pg_roles
WHERE rolname !~ '^pg_' AND rolname <> $1
ORDER BY rolname
