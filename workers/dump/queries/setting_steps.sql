-- The statements, as in role_steps.sql, that make the settings of the globals $1; those of the
-- database only if $3. The role $2 is left alone. `libraries` loads those that a setting names.
WITH renamed (old, new) AS (SELECT $1::json ->> 'ownRole', session_user::text),
setting (turn, role, in_database, name, value) AS (
    -- What the source's server or login started with, where this server differs.
    SELECT 1, CASE WHEN "ofLogin" THEN session_user::text END, true, name, value
    FROM json_to_recordset($1::json -> 'sessionSettings') AS s (name text, value text, "ofLogin" boolean)
    JOIN pg_settings USING (name)
    WHERE "ofLogin" OR reset_val <> value
    UNION ALL
    SELECT 2, coalesce(new, role), "inDatabase", name,
           CASE value WHEN $1::json ->> 'ownRole' THEN session_user::text ELSE value END
    FROM json_to_recordset($1::json -> 'settings') AS s (role text, "inDatabase" boolean, name text, value text)
    LEFT JOIN renamed ON old = role
    WHERE role IS DISTINCT FROM $2
    UNION ALL
    SELECT 3, NULL, false, name,
           CASE value WHEN $1::json ->> 'ownDatabase' THEN current_database()::text ELSE value END
    FROM json_to_recordset($1::json -> 'systemSettings') AS s (name text, value text)
)
SELECT turn, 'setting' AS kind, concat(name, ' of ' || nullif(role, session_user)) AS name,
       CASE WHEN turn = 3 THEN 'ALTER SYSTEM'
            WHEN role IS NULL AND in_database THEN format('ALTER DATABASE %I', current_database())
            ELSE 'ALTER ROLE ' || coalesce(quote_ident(role), 'ALL')
                 || CASE WHEN in_database THEN format(' IN DATABASE %I', current_database()) ELSE '' END END
       || format(' SET %I TO %s', name, coalesce(list, quote_literal(value))) AS statement,
       CASE WHEN lower(name) = 'default_transaction_read_only' AND coalesce(role = session_user, true)
            THEN 'a sandbox is for writing to' END AS reason,
       CASE WHEN name ~* '_preload_libraries$' THEN loads END AS libraries,
       -- Before Postgres 17, ALTER SYSTEM takes a custom setting only if the session has met it.
       CASE WHEN turn = 3 AND strpos(name, '.') > 0
            THEN format('SELECT set_config(%L, %L, true)', name, value) END AS preparation,
       turn = 3 AND EXISTS (SELECT FROM pg_settings p WHERE p.name = lower(setting.name) AND context = 'postmaster')
           AS needs_restart
FROM setting,
     -- These are stored as lists of quoted names, and one literal would make them a single name.
     LATERAL (SELECT string_agg(quote_literal(item), ', ' ORDER BY place),
                     string_agg(format('LOAD %L;', item), ' ') FILTER (WHERE item <> '')
              FROM regexp_matches(value, '"((?:[^"]|"")*)"|([^,[:space:]]+)', 'g') WITH ORDINALITY AS m (part, place),
                   coalesce(replace(part[1], '""', '"'),
                            CASE WHEN name ~* '_libraries$' THEN part[2] ELSE lower(part[2] COLLATE "C") END) AS item
              WHERE name ~* '^(search_path|temp_tablespaces|\w+_(preload|validator)_libraries)$') AS l (list, loads)
WHERE $3 OR NOT in_database
ORDER BY turn
