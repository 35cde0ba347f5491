-- The roles that we made in order to let the sandbox with database $1 and id $2 into its databases:
-- the one that confines it, and those of its further databases.
SELECT pg_get_userbyid(member) AS name FROM pg_auth_members
WHERE member = to_regrole(quote_ident($1)) AND roleid = to_regrole('pgsandbox_confined')
UNION ALL
SELECT rolname
FROM unnest(ARRAY['lease_', 'extra_']) AS kind, concat(kind, left(replace($2, '-', ''), 10), '_') AS stem
JOIN pg_authid ON rolname > stem::name AND rolname < (stem || ':')::name AND NOT rolcanlogin
