-- The owners and privileges that a dump lacks, each object as JSON: the database's, and before
-- Postgres 15 those of the schema public. A grant without a role is to PUBLIC.
SELECT json_build_object(
           'kind', kind, 'owner', pg_get_userbyid(owner),
           'grants', ARRAY(SELECT json_build_object('role', pg_get_userbyid(nullif(grantee, 0)),
                                                    'privilege', privilege_type, 'grantable', is_grantable)
                           FROM aclexplode(acl))) AS item
FROM (SELECT 'database', datdba, coalesce(datacl, acldefault('d', datdba))
      FROM pg_database WHERE datname = current_database()
      UNION ALL
      SELECT 'public', nspowner, coalesce(nspacl, acldefault('n', nspowner))
      FROM pg_namespace WHERE nspname = 'public' AND current_setting('server_version_num')::int < 150000
     ) AS object (kind, owner, acl)
