-- The memberships, each as JSON, but for those of built-in roles and those that name the role $1.
-- From Postgres 16 a membership has options, and one row for each grantor; those rows are merged.
SELECT json_build_object(
           'role', r.rolname, 'member', u.rolname, 'admin', bool_or(m.admin_option),
           'inherit', bool_or(coalesce((to_json(m) ->> 'inherit_option')::boolean, u.rolinherit)),
           'set', bool_or(coalesce((to_json(m) ->> 'set_option')::boolean, true))) AS item
FROM pg_auth_members m JOIN pg_roles r ON r.oid = m.roleid JOIN pg_roles u ON u.oid = m.member
WHERE u.rolname !~ '^pg_' AND $1 NOT IN (r.rolname, u.rolname)
GROUP BY r.rolname, u.rolname
ORDER BY r.rolname, u.rolname
