-- Watches a repository's migrator in a throwaway copy. Only a superuser can make event triggers,
-- but these run as whoever fires them. They live in information_schema, which migrators and the
-- schema tools pass over. The admin never comes back; the sandbox's role reads the log.

-- Recording is on while this has a row: the arguments of the probe.
CREATE TABLE information_schema.pgsandbox_start (tables oid[], since xid);
CREATE TABLE information_schema.pgsandbox_log (
    id bigint GENERATED ALWAYS AS IDENTITY,
    transaction xid8 DEFAULT pg_current_xact_id(),
    message text DEFAULT pg_backend_pid() || ' ' || extract(epoch FROM statement_timestamp()),
    event text, tag text, query text, nested text, probe json);
CREATE INDEX ON information_schema.pgsandbox_log (transaction);
GRANT SELECT, INSERT, DELETE
    ON information_schema.pgsandbox_start, information_schema.pgsandbox_log TO PUBLIC;

-- Only sequences outlast a rollback. These spell the start of the statement that is under way.
DO $$ BEGIN
    FOR n IN 0..31 LOOP
        EXECUTE format('CREATE SEQUENCE information_schema.pgsandbox_text_%1$s
                            MINVALUE -9223372036854775808 START 0;
                        GRANT ALL ON information_schema.pgsandbox_text_%1$s TO PUBLIC', n);
    END LOOP;
END $$;

CREATE FUNCTION information_schema.pgsandbox_spell(text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    hex text := encode(convert_to(left($1, 256), 'UTF8'), 'hex');
BEGIN
    FOR n IN 0..least(length(hex) / 16, 31) LOOP
        PERFORM setval(format('information_schema.pgsandbox_text_%s', n)::regclass,
                       ('x' || rpad(substr(hex, n * 16 + 1, 16), 16, '0'))::bit(64)::bigint);
    END LOOP;
END $$;

CREATE FUNCTION information_schema.pgsandbox_record(event text, tag text, nested text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    now text := extract(epoch FROM statement_timestamp());
    -- Only a statement that commits along the way ends in a transaction where nothing began.
    moved boolean := event = 'end' AND coalesce(current_setting('pgsandbox.last', true), '') = '';
    entry bigint;
BEGIN
    INSERT INTO information_schema.pgsandbox_log (event, tag, query, nested, probe)
    SELECT event, tag,
           CASE WHEN current_setting('pgsandbox.message', true) IS DISTINCT FROM now
                THEN current_query() END,
           nested, information_schema.pgsandbox_probe(tables, coalesce(
               -- Describing all that has changed since the start would slow each statement more.
               (SELECT transaction::xid FROM information_schema.pgsandbox_log l
                WHERE transaction < (SELECT pg_current_xact_id())
                ORDER BY l.transaction DESC LIMIT 1), since), moved)
    FROM information_schema.pgsandbox_start LIMIT 1
    RETURNING id INTO entry;
    PERFORM set_config('pgsandbox.message', now, true),
            set_config('pgsandbox.last', entry::text, true);
END $$;

CREATE FUNCTION information_schema.pgsandbox_on_ddl() RETURNS event_trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    starts boolean := tg_event = 'ddl_command_start';
    stack text;
    nested text;
BEGIN
    -- An extension's script counts as part of CREATE EXTENSION. It runs as a superuser, which tells
    -- it apart unless the sandbox's role is one too.
    IF tg_tag = 'CREATE EXTENSION' THEN
        PERFORM set_config('pgsandbox.in_extension', starts::text, true);
    ELSIF current_setting('pgsandbox.in_extension', true) = 'true' THEN
        RETURN;
    END IF;
    -- DROP INDEX CONCURRENTLY refuses a transaction that has written.
    IF (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) AND
       (session_user = 'pgsandbox_admin' OR
        NOT (SELECT rolsuper FROM pg_roles JOIN pg_database ON datdba = pg_roles.oid
             WHERE datname = current_database())) OR
       (starts AND tg_tag = 'DROP INDEX' AND current_query() ~* 'concurrently' AND
        pg_current_xact_id_if_assigned() IS NULL) THEN
        RETURN;
    END IF;
    GET DIAGNOSTICS stack = PG_CONTEXT;
    IF strpos(stack, E'\n') > 0 THEN
        nested := coalesce(substring(stack FROM E'^[^\n]*?\nSQL statement "(.*?)"(?:\n|$)'), '');
    END IF;
    -- A concurrent REFRESH runs DDL of its own, at a time when no trigger may be deferred.
    IF nested ~ '^(CREATE TEMP|ALTER|DROP) TABLE pg_temp(_[0-9]+)?[.]pg_temp_[0-9]+' THEN
        RETURN;
    END IF;
    PERFORM information_schema.pgsandbox_spell(CASE
        WHEN NOT starts THEN '' WHEN nested <> '' THEN nested
        WHEN current_query() ~ ';[[:space:]]*[^[:space:]]' THEN tg_tag || ' ...'
        ELSE current_query() END);
    SET CONSTRAINTS information_schema.pgsandbox_commit DEFERRED;
    PERFORM information_schema.pgsandbox_record(
        CASE WHEN starts THEN 'start' ELSE 'end' END, tg_tag, nested);
END $$;

CREATE FUNCTION information_schema.pgsandbox_on_commit() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    IF NEW.id::text IS DISTINCT FROM current_setting('pgsandbox.last', true) OR
       current_setting('transaction_read_only')::boolean THEN
        RETURN NULL;
    END IF;
    -- SET CONSTRAINTS ALL IMMEDIATE fires this early, so it asks to be fired again.
    IF current_query() ~* 'set[[:space:]]+constraints' AND
       (NEW.event <> 'early' OR NEW.message NOT LIKE '% ' || extract(epoch FROM statement_timestamp()))
    THEN
        SET CONSTRAINTS information_schema.pgsandbox_commit DEFERRED;
        PERFORM information_schema.pgsandbox_record('early', NULL, NULL);
    ELSE
        PERFORM information_schema.pgsandbox_record('commit', NULL, NULL);
    END IF;
    RETURN NULL;
END $$;

-- A transaction without DDL is seen from its first write on.
CREATE FUNCTION information_schema.pgsandbox_on_write() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    SET CONSTRAINTS information_schema.pgsandbox_commit DEFERRED;
    PERFORM information_schema.pgsandbox_record('write', NULL, NULL);
    RETURN NULL;
END $$;

DO $$
DECLARE
    name regclass;
BEGIN
    FOR name IN SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
        AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
    LOOP
        EXECUTE format($trigger$
            CREATE TRIGGER pgsandbox_write BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s
                WHEN (coalesce(current_setting('pgsandbox.last', true), '') = '')
                EXECUTE FUNCTION information_schema.pgsandbox_on_write()$trigger$, name);
    END LOOP;
END $$;
-- Rails and dbmate would write visible triggers into the repository's schema dump. No command hides
-- one, hence this write to a catalog, which goes away with the copy.
UPDATE pg_trigger SET tgisinternal = true, tgenabled = 'A'
WHERE tgfoid = 'information_schema.pgsandbox_on_write'::regproc;

CREATE CONSTRAINT TRIGGER pgsandbox_commit AFTER INSERT ON information_schema.pgsandbox_log
    INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.event <> 'commit')
    EXECUTE FUNCTION information_schema.pgsandbox_on_commit();
CREATE EVENT TRIGGER pgsandbox_end ON ddl_command_end
    EXECUTE FUNCTION information_schema.pgsandbox_on_ddl();
CREATE EVENT TRIGGER pgsandbox_start ON ddl_command_start
    EXECUTE FUNCTION information_schema.pgsandbox_on_ddl();
-- A superuser's migration may set session_replication_role.
ALTER EVENT TRIGGER pgsandbox_start ENABLE ALWAYS;
ALTER EVENT TRIGGER pgsandbox_end ENABLE ALWAYS;
ALTER TABLE information_schema.pgsandbox_log ENABLE ALWAYS TRIGGER pgsandbox_commit;
-- Nor does a dump show what belongs to an extension.
ALTER EXTENSION plpgsql ADD EVENT TRIGGER pgsandbox_start;
ALTER EXTENSION plpgsql ADD EVENT TRIGGER pgsandbox_end
