-- From Postgres 15: the privileges on settings, each as JSON. Their owner has all of them anyway.
SELECT json_build_object('name', parname, 'role', pg_get_userbyid(nullif(grantee, 0)),
                         'privilege', privilege_type, 'grantable', is_grantable) AS item
FROM pg_parameter_acl, aclexplode(paracl)
WHERE grantee <> 10
ORDER BY parname
