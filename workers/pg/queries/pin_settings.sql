-- Until the savepoint is rolled back, no setting of the caller's changes what our queries mean.
SAVEPOINT pgsandbox_pin;
SET LOCAL standard_conforming_strings = on;
SET LOCAL quote_all_identifiers = off;
SET LOCAL jit = off;
SELECT path, pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true)
FROM pg_catalog.current_schemas(true) path
