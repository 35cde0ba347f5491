-- What pg_dump would take and the row copier does not, each with a query for whether there is any.
SELECT 'large_objects' AS kind, NULL AS schema, 'all' AS name,
       'no key says which rows they belong to, and no column what they hold' AS reason,
       'SELECT FROM pg_largeobject_metadata LIMIT 1' AS query
UNION ALL
SELECT 'extension_data', n.nspname, c.relname,
       'it belongs to an extension, and keeps only what that installs',
       CASE WHEN has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
                 AND NOT row_security_active(c.oid)
            THEN format('SELECT FROM (SELECT FROM %s %s) r LIMIT 1', c.oid::regclass, config.condition)
            ELSE 'SELECT' END
FROM pg_extension e, unnest(e.extconfig, e.extcondition) AS config (oid, condition)
JOIN pg_class c ON c.oid = config.oid
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'r'
