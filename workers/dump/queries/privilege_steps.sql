-- The statements, as in role_steps.sql, that give this database and its schema public the privileges
-- that the globals $1 hold. The database stays the sandbox role's, so the source's owner, who is then
-- not pg_database_owner, gets the schema public instead, unless it is a superuser.
WITH renamed (old, new) AS (SELECT $1::json ->> 'ownRole', session_user::text),
object AS (
    SELECT kind, coalesce(new, owner) AS owner, grants,
           CASE kind WHEN 'database' THEN format('DATABASE %I', current_database()) ELSE 'SCHEMA public' END AS name
    FROM json_to_recordset($1::json -> 'objects') AS o (kind text, owner text, grants json)
    LEFT JOIN renamed ON old = owner
    WHERE kind = 'database' OR to_regnamespace('public') IS NOT NULL
),
displaced AS (SELECT name, owner FROM object JOIN pg_roles ON rolname = owner WHERE kind = 'database' AND NOT rolsuper)
SELECT 1 AS turn, 'grant' AS kind, name,
       CASE WHEN kind = 'database' THEN ''
            ELSE format('ALTER %s OWNER TO %I; REVOKE ALL ON %1$s FROM %2$I CASCADE; ', name, owner) END
       || format('REVOKE ALL ON %s FROM PUBLIC; ', name)
       || array_to_string(ARRAY(
              SELECT format('GRANT %s ON %s TO %I%s', privilege, name, coalesce(new, role, 'public'),
                            CASE WHEN grantable THEN ' WITH GRANT OPTION' END)
              FROM json_to_recordset(grants) AS g (role text, privilege text, grantable boolean)
              LEFT JOIN renamed ON old = role
              WHERE privilege ~ '^[A-Z]+$'), '; ') AS statement,
       NULL AS reason
FROM object
UNION ALL
SELECT 2, 'owner', 'SCHEMA public', format('ALTER SCHEMA public OWNER TO %I', owner), NULL
FROM displaced, pg_namespace
WHERE nspname = 'public' AND pg_get_userbyid(nspowner) = 'pg_database_owner'
UNION ALL
SELECT 3, 'owner', name, NULL,
       format('the sandbox''s role owns it; %s has every privilege on it, and owns the schema public if '
              'pg_database_owner did', owner)
FROM displaced
ORDER BY turn
