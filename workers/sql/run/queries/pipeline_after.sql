-- Fails unless DateStyle is still $1 and the encoding UTF8. A reset would hide how the rows were sent.
SELECT CAST(CASE WHEN pg_catalog.texteq(pg_catalog.current_setting('DateStyle'), $1)
                  AND pg_catalog.texteq(pg_catalog.current_setting('client_encoding'), 'UTF8') THEN NULL
                 ELSE 'harmless: pgsandbox will reset its session later' END AS integer)
