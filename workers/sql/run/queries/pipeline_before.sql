-- Fails unless the server's snapshot is still $1, and the session has no temporary schema.
SELECT CAST(CASE WHEN pg_catalog.texteq(pg_catalog.pg_current_snapshot()::pg_catalog.text, $1)
                  AND pg_catalog.oideq(pg_catalog.pg_my_temp_schema(), 0) THEN NULL
                 ELSE 'harmless: pgsandbox will check its session again' END AS integer)
