-- The statements that drop and add the CHECKs in $1, a JSON array of {schema, owner, name}. Parents
-- come before the tables that inherit from them, which have no row unless they declare it too.
SELECT wanted.schema, format('%s.%s', owner, name) AS name,
       format('ALTER %s DROP CONSTRAINT %I', target, conname) AS drop,
       format('ALTER %s ADD CONSTRAINT %I %s', target, conname, pg_get_constraintdef(k.oid)) AS add
FROM json_to_recordset($1) AS wanted (schema name, owner name, name name)
JOIN pg_namespace n ON nspname = wanted.schema
JOIN pg_constraint k ON (conname, connamespace) = (name, n.oid) AND contype = 'c' AND conislocal
LEFT JOIN pg_class c ON c.oid = conrelid
LEFT JOIN pg_type t ON t.oid = contypid
CROSS JOIN format('%s %I.%I', CASE WHEN contypid = 0 THEN 'TABLE' ELSE 'DOMAIN' END, nspname, owner) AS target
WHERE owner = coalesce(relname, typname) AND pg_has_role(coalesce(relowner, typowner), 'USAGE')
ORDER BY conrelid, k.oid
