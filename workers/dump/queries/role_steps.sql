-- The statements that make the roles of the globals $1, in order. The role $2 is left alone. The
-- former sandbox's role stands for this session's, which keeps its attributes and its password. A row
-- with a reason has no statement, and tells what is left out.
WITH renamed (old, new) AS (SELECT $1::json ->> 'ownRole', session_user::text),
role AS (
    SELECT r.*, coalesce(new, name) AS target, coalesce(new, name) = session_user AS is_own
    FROM json_to_recordset($1::json -> 'roles') AS r (
             name text, superuser boolean, inherit boolean, "createRole" boolean, "createDb" boolean,
             login boolean, replication boolean, "bypassRls" boolean, "connectionLimit" int,
             "validUntil" text, comment text)
    LEFT JOIN renamed ON old = name
    WHERE name <> $2
)
SELECT 1 AS turn, 'role' AS kind, target AS name,
       format('%s ROLE %I', CASE WHEN target IN (SELECT rolname FROM pg_roles) THEN 'ALTER' ELSE 'CREATE' END, target)
       || CASE WHEN is_own THEN ''
               ELSE (SELECT string_agg(CASE WHEN has THEN ' ' ELSE ' NO' END || attribute, '')
                     FROM (VALUES ('SUPERUSER', superuser), ('INHERIT', inherit), ('CREATEROLE', "createRole"),
                                  ('CREATEDB', "createDb"), ('LOGIN', login), ('REPLICATION', replication),
                                  ('BYPASSRLS', "bypassRls")) AS a (attribute, has))
                    || concat(' CONNECTION LIMIT ', coalesce("connectionLimit", -1),
                              ' VALID UNTIL ' || quote_literal("validUntil")) END
       || coalesce('; COMMENT ON ROLE ' || quote_ident(target) || ' IS ' || quote_literal(comment), '') AS statement,
       NULL AS reason
FROM role
UNION ALL
SELECT 1, 'role', name, NULL,
       'the sandbox''s role takes its place, and is a superuser that can log in without a limit'
FROM role
WHERE is_own AND ((superuser AND login) IS NOT TRUE OR "connectionLimit" IS NOT NULL OR "validUntil" <> 'infinity')
UNION ALL
SELECT 2, 'password', target, format('ALTER ROLE %I PASSWORD %L', target, verifier), NULL
FROM json_to_recordset($1::json -> 'passwords') AS p (role text, verifier text)
JOIN role ON name = p.role AND NOT is_own
UNION ALL
SELECT 3, 'membership', format('%s in %s', member, m.role),
       format('GRANT %I TO %I', coalesce(r.new, m.role), coalesce(u.new, member))
       || CASE WHEN current_setting('server_version_num')::int >= 160000
               THEN format(' WITH ADMIN %s, INHERIT %s, SET %s', admin::text, inherit::text, set::text)
               WHEN admin THEN ' WITH ADMIN OPTION' ELSE '' END, NULL
FROM json_to_recordset($1::json -> 'memberships') AS m (
         role text, member text, admin boolean, inherit boolean, set boolean)
LEFT JOIN renamed r ON r.old = m.role LEFT JOIN renamed u ON u.old = member
WHERE $2 NOT IN (m.role, member)
UNION ALL
SELECT 4, 'grant', 'PARAMETER ' || name,
       format('GRANT %s ON PARAMETER %I TO %I%s',
              CASE privilege WHEN 'SET' THEN 'SET' ELSE 'ALTER SYSTEM' END, name,
              coalesce(new, g.role, 'public'), CASE WHEN grantable THEN ' WITH GRANT OPTION' END), NULL
FROM json_to_recordset($1::json -> 'parameterGrants') AS g (name text, role text, privilege text, grantable boolean)
LEFT JOIN renamed ON old = g.role
ORDER BY turn, name
