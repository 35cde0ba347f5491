-- The source's outlets: its means to act outside a transaction, where neither read-only mode nor a
-- rollback has a say. `function` is the one that does it, if there is one. Objects from 16384 up are
-- not Postgres's own.

-- A C function can do anything. Its label is believed, and so are libraries that are known to keep
-- to the database.
SELECT 1 AS rank, format('the library %s', library) AS outlet, p.oid AS function
FROM pg_proc p, regexp_replace(p.probin, '^.*/|[.]so$', '', 'g') library
WHERE p.oid >= 16384 AND p.prolang = 13 AND (p.provolatile = 'v' OR library = 'dblink')
  AND 'internal'::regtype <> ALL (p.proargtypes)
  AND p.prorettype <> ALL ('{trigger, event_trigger, language_handler, fdw_handler}'::regtype[])
  AND regexp_replace(library, '(-tsl)?-[0-9.]+$', '') <> ALL ('{
      _int, amcheck, btree_gin, btree_gist, citext, cube, earthdistance, file_fdw, fuzzystrmatch,
      hstore, isn, ltree, old_snapshot, pageinspect, pg_buffercache, pg_freespacemap,
      pg_logicalinspect, pg_prewarm, pg_stat_statements, pg_surgery, pg_trgm, pg_visibility,
      pg_walinspect, pgcrypto, pgrowlocks, pgstattuple, pgxml, plperl, plpgsql, pltcl, postgres_fdw,
      seg, sslinfo, tablefunc, unaccent, uuid-ossp,
      address_standardizer, h3, hll, hypopg, libpgrouting, pg_bigm, pg_cron, pg_graphql,
      pg_hint_plan, pg_ivm, pg_repack, pg_stat_kcache, pg_stat_monitor, pg_uuidv7, pgsodium,
      plpgsql_check, plv8, postgis, postgis_raster, postgis_sfcgal, postgis_topology, rum,
      supabase_vault, timescaledb, vector}')
UNION ALL
SELECT 2, format('the untrusted language %I', lanname), NULL
FROM pg_language WHERE lanispl AND NOT lanpltrusted
UNION ALL
SELECT 3, format('the foreign table %s', t.ftrelid::regclass), NULL
FROM pg_foreign_table t
JOIN pg_foreign_server s ON s.oid = t.ftserver
JOIN pg_foreign_data_wrapper w ON w.oid = s.srvfdw
JOIN pg_proc handler ON handler.oid = w.fdwhandler
WHERE handler.prosrc <> 'file_fdw_handler'
  -- The table's own option comes first.
  AND coalesce(substring(array_to_string(t.ftoptions || s.srvoptions, ' ')
                         FROM '[[:<:]]updatable=([^ ]*)'), 'true') !~* '^(f|of|0)'
UNION ALL
-- Read-only mode lets a privileged role write a file or run a program.
SELECT 4, format('the function %s', p.oid::regprocedure), p.oid
FROM pg_proc p, LATERAL (SELECT CASE WHEN p.prosecdef THEN pg_get_userbyid(p.proowner)
                                     ELSE session_user END) runs (role)
WHERE p.oid >= 16384 AND p.provolatile = 'v' AND p.prolang NOT IN (12, 13)
  AND CASE WHEN pg_has_role(role, 'pg_write_server_files', 'MEMBER') OR
                pg_has_role(role, 'pg_execute_server_program', 'MEMBER')
      THEN p.prosrc ~* '[[:<:]](lo_export[[:>:]]|copy[[:>:]][^;]*[[:<:]]to[[:space:]]+(program|[''%]))'
      END
