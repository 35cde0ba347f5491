-- What CREATE DATABASE does not copy from database $1: its settings and its grants, as statements in
-- which chr(1) stands for the copy's name. The items of a list are quoted one by one.
WITH origin AS (
    SELECT oid, datdba, datacl FROM pg_database WHERE datname = $1
), settings AS (
    SELECT setrole, split_part(entry, '=', 1) AS name, substr(entry, strpos(entry, '=') + 1) AS value
    FROM origin JOIN pg_db_role_setting ON setdatabase = origin.oid, unnest(setconfig) AS entry
), statements (rank, sql) AS (
    SELECT 1, format('ALTER %sDATABASE %s SET %I = %s',
        CASE WHEN setrole <> 0 THEN format('ROLE %I IN ', pg_get_userbyid(setrole)) END, chr(1), name,
        CASE WHEN name ~ '^(search_path|temp_tablespaces|(local|session)_preload_libraries)$'
             THEN coalesce((SELECT string_agg(quote_literal(coalesce(replace(item[1], '""', '"'), item[2])), ', ')
                            FROM regexp_matches(value, '"((?:[^"]|"")*)"|([^,[:space:]]+)', 'g') AS item), '''''')
             ELSE quote_literal(value) END)
    FROM settings WHERE strpos(name || value, chr(1)) = 0
    UNION ALL
    SELECT 2, format('REVOKE ALL ON DATABASE %s FROM PUBLIC', chr(1)) FROM origin WHERE datacl IS NOT NULL
    UNION ALL
    SELECT 3, format('GRANT %s ON DATABASE %s TO %s%s', privilege_type, chr(1),
                     CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                     CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
    FROM origin, aclexplode(datacl) WHERE grantee <> datdba
)
SELECT string_agg(sql, '; ' ORDER BY rank) AS statements, pg_database_size($1::name) AS bytes FROM statements
