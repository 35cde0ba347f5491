-- The routines whose body is text, which Postgres does not keep in step with the schema: one row for
-- each, or for a trigger function one for each table that it serves. `variables` declares what the
-- body finds declared. If it serves several tables and can tell them apart, a field of NEW need not
-- exist in each, and so NEW gets no type.
WITH served AS (
    SELECT tgfoid, tgrelid, count(*) OVER (PARTITION BY tgfoid) > 1 AS shared
    FROM pg_trigger WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgparentid = 0 GROUP BY 1, 2
)
SELECT p.oid, p.oid::regprocedure AS name, proname, quote_ident(proname) AS label, prosrc AS body,
       l.lanname = 'sql' AS is_sql, shared, tgrelid AS relid, (SELECT relname FROM pg_class WHERE oid = tgrelid),
       (SELECT substr(setting, length('search_path=') + 1) FROM unnest(proconfig) setting
        WHERE starts_with(setting, 'search_path=')) AS search_path,
       concat((SELECT string_agg(DISTINCT format('%I %s; ', variable, CASE
                          WHEN (SELECT typtype FROM pg_type WHERE oid = type) = 'p' THEN 'record'
                          ELSE format_type(type, NULL) END), '')
               FROM unnest(coalesce(proallargtypes, proargtypes::oid[]), proargnames)
                    WITH ORDINALITY a (type, name, n),
                    unnest(ARRAY[name, '$' || n]) variable WHERE variable <> ''),
              CASE WHEN tgrelid IS NOT NULL THEN format(
                  'new %1$s; old %1$s; tg_name name; tg_when text; tg_level text; tg_op text; '
                  'tg_relid oid; tg_relname name; tg_table_name name; tg_table_schema name; '
                  'tg_nargs int; tg_argv text[]; ',
                  CASE WHEN shared AND prosrc ~* 'tg_(table|rel|argv|name)|exception\s+when|to_json'
                       THEN 'record' ELSE tgrelid::regclass::text END) END) AS variables
FROM pg_proc p
JOIN pg_language l ON l.oid = prolang AND l.lanname IN ('sql', 'plpgsql')
JOIN pg_namespace n ON n.oid = pronamespace AND nspname !~ '^pg_' AND nspname <> 'information_schema'
LEFT JOIN served ON tgfoid = p.oid
WHERE prosrc <> '' AND prorettype <> 'event_trigger'::regtype
  AND (prorettype <> 'trigger'::regtype OR tgrelid IS NOT NULL)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = p.tableoid AND objid = p.oid AND deptype = 'e')
ORDER BY p.oid, tgrelid
