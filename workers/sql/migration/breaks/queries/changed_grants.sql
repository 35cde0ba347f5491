-- Privileges that a role had on a name, and no longer has. A view in the place of a renamed table
-- is left to replacement_view.sql.
, lost AS (
    SELECT w.*, c.oid, c.relname, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') AS role,
           privilege_type || coalesce(' (' || quote_ident(attname) || ')', '') AS privilege
    FROM jsonb_to_recordset($1) w (relid oid, name text, attname name, grantee oid,
                                   privilege_type text, is_grantable bool)
    JOIN pg_class c ON c.oid = to_regclass(w.name),
    LATERAL (SELECT CASE grantee WHEN 0 THEN 'public' ELSE (SELECT rolname FROM pg_roles WHERE oid = grantee) END
            ) r (holder)
    WHERE $2::jsonb IS NOT NULL AND NOT CASE
        WHEN c.relkind = 'v' AND c.oid <> relid AND EXISTS (SELECT FROM pg_class WHERE oid = relid) THEN true
        WHEN c.relkind = 'S' THEN has_sequence_privilege(holder, c.oid, privilege_type)
        WHEN attname IS NULL THEN has_table_privilege(holder, c.oid, privilege_type)
        ELSE (SELECT has_column_privilege(holder, c.oid, attnum, privilege_type) FROM pg_attribute a
              WHERE attrelid = c.oid AND a.attname = w.attname) END
), by_role AS (
    SELECT relid, oid, name, relname, role, is_grantable,
           string_agg(DISTINCT privilege, ', ') AS privileges
    FROM lost GROUP BY 1, 2, 3, 4, 5, 6
)
SELECT relid, name AS object, relname AS name, CASE oid WHEN relid THEN 'revoke' ELSE 'create' END AS word,
       format('%s %s: %s. Code that relies on that will fail.', name,
              CASE oid WHEN relid THEN 'lost grants' ELSE 'was made anew without its grants' END,
              string_agg(format('%s to %s', privileges, role), '; ' ORDER BY role)) AS message,
       string_agg(format('GRANT %s ON %s TO %s%s;', privileges, name, role,
                         CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), E'\n' ORDER BY role) AS recipe
FROM by_role GROUP BY relid, oid, by_role.name, relname
ORDER BY relid
