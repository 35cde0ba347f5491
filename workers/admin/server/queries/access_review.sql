-- Confines each plain sandbox, frees each creator, and closes the creators' databases to PUBLIC.
SELECT pg_advisory_xact_lock(hashtextextended('pgsandbox access', 0));

DO $$
DECLARE
    item record;
BEGIN
    IF to_regrole('pgsandbox_confined') IS NULL THEN
        CREATE ROLE pgsandbox_confined NOLOGIN;
    END IF;

    -- The row's lock keeps a delete waiting until it can see the new role.
    FOR item IN
        SELECT database_name, role_name
        FROM :meta.pgsandbox_databases m JOIN pg_authid r ON r.rolname = role_name::name
        WHERE deleted_at IS NULL AND state = 'ready' AND NOT (r.rolcreatedb OR r.rolsuper)
          AND to_regrole(quote_ident(database_name)) IS NULL
        FOR SHARE OF m
    LOOP
        EXECUTE format('CREATE ROLE %I NOLOGIN IN ROLE pgsandbox_confined ROLE %I',
                       item.database_name, item.role_name);
    END LOOP;

    FOR item IN
        SELECT database_name, role_name
        FROM pg_authid r
        JOIN :meta.pgsandbox_databases ON role_name = r.rolname::text COLLATE "default"
        JOIN pg_auth_members ON member = r.oid AND roleid = to_regrole(quote_ident(database_name))
        WHERE r.rolcreatedb AND deleted_at IS NULL AND state <> 'deleting'
    LOOP
        EXECUTE format('REVOKE %I FROM %I', item.database_name, item.role_name);
    END LOOP;

    -- PGSandbox 0.6.0 does not know of these roles when it deletes a sandbox.
    SET LOCAL lock_timeout = '20ms';
    FOR item IN
        WITH memberless AS MATERIALIZED (
            SELECT pg_get_userbyid(member)::text COLLATE "default" AS database_name
            FROM pg_auth_members g
            WHERE roleid = to_regrole('pgsandbox_confined')
              AND NOT EXISTS (SELECT FROM pg_auth_members WHERE roleid = g.member))
        SELECT database_name
        FROM memberless r
        -- A subquery, so that the long history of deleted sandboxes is read only for those roles.
        WHERE (SELECT true FROM :meta.pgsandbox_databases m
               WHERE m.database_name = r.database_name AND deleted_at IS NOT NULL LIMIT 1)
    LOOP
        BEGIN
            EXECUTE format('DROP ROLE IF EXISTS %I', item.database_name);
        EXCEPTION WHEN lock_not_available OR dependent_objects_still_exist THEN
            NULL;
        END;
    END LOOP;

    -- A database that is being copied, renamed or dropped is left for the next review. COMMENT
    -- takes the lock that those take; without it, one of us would fail on the other's update.
    FOR item IN
        SELECT d.datname, shobj_description(d.oid, 'pg_database') AS comment
        FROM pg_authid r
        JOIN :meta.pgsandbox_databases ON role_name = r.rolname::text COLLATE "default"
        JOIN pg_database d ON d.datdba = r.oid
        WHERE r.rolcreatedb AND deleted_at IS NULL AND state = 'ready'
          AND has_database_privilege('public', d.oid, 'CONNECT')
          AND d.datconnlimit <> -2 -- not half dropped
    LOOP
        BEGIN
            EXECUTE format('COMMENT ON DATABASE %I IS %L', item.datname, item.comment);
            EXECUTE format('REVOKE ALL ON DATABASE %I FROM PUBLIC', item.datname);
        EXCEPTION WHEN lock_not_available OR invalid_catalog_name OR internal_error THEN
            NULL;
        END;
    END LOOP;
END
$$
