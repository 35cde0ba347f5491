-- The object that a name which was not found may have meant: one whose name differs only in case, or
-- whose schema is neither on the search path $3 nor among the statement's names, $4. $1 is the names
-- in question, and $2 the kinds of object.
WITH named (name) AS (SELECT json_array_elements_text($4)::name),
object (kind, name, schema) AS (
    SELECT 'schema', nspname, oid FROM pg_namespace WHERE 'schema' = ANY ($2::text[])
    UNION ALL
    SELECT CASE WHEN relkind IN ('v', 'm') THEN 'view' WHEN relkind = 'S' THEN 'sequence'
                WHEN relkind IN ('i', 'I') THEN 'index' ELSE 'table' END, relname, relnamespace
    FROM pg_class WHERE 'relation' = ANY ($2) AND relkind NOT IN ('c', 't')
    UNION ALL
    SELECT 'column', attname, relnamespace FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
    WHERE 'column' = ANY ($2) AND relname IN (TABLE named)
    UNION ALL
    SELECT 'type', typname, typnamespace FROM pg_type WHERE 'type' = ANY ($2)
    UNION ALL
    SELECT 'function', proname, pronamespace FROM pg_proc WHERE 'function' = ANY ($2)
),
nearest AS (
    SELECT DISTINCT ON (wanted) o.kind, o.name <> wanted AS differs,
           off_path AND n.nspname NOT IN (TABLE named) AS elsewhere,
           off_path AND NOT has_schema_privilege(n.oid, 'USAGE') AS closed,
           CASE WHEN off_path THEN quote_ident(n.nspname) || '.' ELSE '' END
               || quote_ident(o.name) AS spelling
    FROM json_array_elements_text($1) wanted
    JOIN object o ON lower(o.name COLLATE "default") = lower(wanted)
    JOIN pg_namespace n ON n.oid = o.schema,
    LATERAL (SELECT o.kind NOT IN ('schema', 'column') AND n.nspname <> ALL ($3::name[])) p (off_path)
    WHERE NOT off_path OR n.nspname !~ '^(information_schema$|pg_)'
    ORDER BY wanted, n.nspname NOT IN (TABLE named) AND off_path, differs, n.nspname, o.name
)
-- A name that is found as it stands was not the trouble.
SELECT kind, spelling, differs, closed FROM nearest WHERE differs OR elsewhere
ORDER BY differs DESC, elsewhere, spelling
LIMIT 1
