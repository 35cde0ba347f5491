-- The roles and the auth schema that an API in Supabase's manner stands on.
CREATE ROLE anon NOLOGIN;
CREATE ROLE authenticated NOLOGIN;
CREATE ROLE service_role NOLOGIN BYPASSRLS;
CREATE ROLE authenticator LOGIN NOINHERIT PASSWORD 'for-tests' IN ROLE anon, authenticated, service_role;
ALTER ROLE anon SET statement_timeout = '3s';

CREATE SCHEMA auth AUTHORIZATION postgres;
CREATE TABLE auth.users (id uuid PRIMARY KEY, email text UNIQUE);
CREATE FUNCTION auth.uid() RETURNS uuid LANGUAGE sql STABLE AS $$
    SELECT (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub')::uuid
$$;

GRANT USAGE ON SCHEMA public, auth TO anon, authenticated, service_role;
ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated, service_role;

CREATE FUNCTION auth.reload_api() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    NOTIFY api, 'reload';
END $$;
CREATE EVENT TRIGGER reload_api ON ddl_command_end EXECUTE FUNCTION auth.reload_api();
