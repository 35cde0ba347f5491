-- Says where the metadata is, or where it can go.
WITH me AS (
    SELECT oid, rolname, rolsuper, 'pgsandbox_metadata_' || left(rolname, 11) || '_'
           || left(encode(sha256(convert_to(rolname, 'UTF8')), 'hex'), 8) AS own_database
    FROM pg_roles WHERE rolname = current_user
), found AS (
    -- Whoever owns a table can make it run their code as the admin.
    SELECT n.nspname, c.relname, o.rolname AS owner, o.oid = me.oid AS mine,
           o.oid = me.oid OR o.rolsuper AND has_table_privilege(c.oid, 'INSERT') AS trusted
    FROM me, pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_roles o ON o.oid = c.relowner
    WHERE c.relname IN ('pgsandbox_databases', 'pgsandbox_events', 'pgsandbox_format')
      AND c.relpersistence <> 't'
), used AS (
    SELECT nspname FROM found
    WHERE relname = 'pgsandbox_databases' AND trusted
      AND (mine OR nspname IN (current_user, 'public'))
    ORDER BY mine DESC, nspname = current_user DESC, nspname = 'public' DESC, nspname
    LIMIT 1
), chosen AS (
    SELECT coalesce((SELECT nspname FROM used), (
        SELECT n.nspname FROM me, pg_namespace n
        WHERE (n.nspname = 'public' OR n.nspname = me.rolname AND n.nspowner = me.oid)
          AND has_schema_privilege(n.oid, 'CREATE')
        ORDER BY n.nspname = 'public' LIMIT 1)) AS schema
)
SELECT chosen.schema, me.rolsuper AS superuser, me.own_database,
       EXISTS (SELECT FROM used) AS has_tables,
       EXISTS (SELECT FROM found
               WHERE nspname = chosen.schema AND relname = 'pgsandbox_format') AS has_format,
       (SELECT count(*) = 3 FROM found WHERE nspname = chosen.schema) AS complete,
       to_regclass(quote_ident(chosen.schema) || '.pgsandbox_databases_caller') IS NOT NULL AS indexed,
       (SELECT min(relname || ' belongs to ' || owner) FROM found
        WHERE nspname = chosen.schema AND NOT trusted) AS stranger,
       EXISTS (SELECT FROM pg_database
               WHERE datname = me.own_database AND datdba = me.oid) AS own_database_exists
FROM me, chosen
