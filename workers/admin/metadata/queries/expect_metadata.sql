-- A row only if the metadata is complete, the admin's own, and where a managed cluster has it. It
-- costs a fraction of locate_metadata.sql, which decides every other case.
SELECT 'public' AS schema, current_setting('is_superuser')::boolean AS superuser
FROM pg_class
WHERE oid = ANY (ARRAY[to_regclass('public.pgsandbox_databases'), to_regclass('public.pgsandbox_events'),
                       to_regclass('public.pgsandbox_format'),
                       to_regclass('public.pgsandbox_databases_caller')]::oid[])
  AND pg_get_userbyid(relowner) = current_user AND to_regnamespace(quote_ident(current_user)) IS NULL
OFFSET 3
