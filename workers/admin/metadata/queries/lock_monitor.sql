-- The lock monitor's loop; see lock_table.h. Descriptor 9 of every backend is the cluster's folder.
-- A request is an empty file there, and counts for five seconds, in case its maker is killed.
DO $$
DECLARE
    request CONSTANT text := '/proc/self/fd/9/lock-request';
    has_reserve boolean := false;
    -- A client that keeps asking can take the entries that we free before we use them. So we keep
    -- more, under negative keys, and free 16 of them for each further try.
    extras integer := 0;
    deleting text[];
    report text;
BEGIN
    -- A smart shutdown waits for this session to end.
    WHILE pg_read_file('postmaster.pid') !~ '\nstopping' LOOP
        BEGIN
            IF (pg_stat_file(request, true)).modification > now() - interval '5 s' THEN
                IF NOT has_reserve AND extras >= 16 THEN
                    extras := extras - 16;
                    PERFORM pg_advisory_unlock(1885827938, -extras - n)
                    FROM generate_series(1, 16) AS n;
                END IF;
                has_reserve := false;
                EXECUTE current_setting('pgsandbox.release_reserve');
                deleting := ARRAY(
                    SELECT key FROM public.pgsandbox_databases,
                         unnest(ARRAY[database_id || '.', '.' || database_name,
                                      database_id || '.' || database_name]) AS key
                    WHERE deleted_at IS NULL
                      AND (pg_stat_file(request || '-' || key, true)).modification
                          > now() - interval '5 s');
                EXECUTE current_setting('pgsandbox.find_holders') INTO report USING deleting;
                -- With these two control characters, CSV leaves the text as it is.
                EXECUTE format('COPY (SELECT %L) TO %L (FORMAT csv, QUOTE %L, DELIMITER %L)',
                               report, '/proc/self/fd/9/run/lock-holders.json', chr(1), chr(2));
            END IF;
        EXCEPTION WHEN OTHERS THEN
            NULL; -- the request goes unanswered, and its maker says so
        END;
        COMMIT; -- so that it keeps no snapshot and no lock but the reserve
        BEGIN
            IF NOT has_reserve THEN
                EXECUTE current_setting('pgsandbox.release_reserve'); -- any part that it has
                EXECUTE current_setting('pgsandbox.take_reserve');
                has_reserve := true;
            END IF;
            WHILE extras < 96 AND pg_try_advisory_lock(1885827938, -extras - 1) LOOP
                extras := extras + 1;
            END LOOP;
        EXCEPTION WHEN out_of_memory THEN
            NULL;
        END;
        PERFORM pg_sleep(0.5);
        COMMIT;
    END LOOP;
END $$
