-- The postgresql.conf of a dedicated cluster, with fsync $1 and the serverSettings $2. It begins
-- with this managed cluster's settings, apart from those that name a file, a program or a peer.
WITH managed AS MATERIALIZED (
    SELECT lower(name) AS name, setting FROM pg_file_settings
    WHERE applied AND sourcefile NOT LIKE '%/pgsandbox-starting.conf'
), lines (rank, name, setting) AS (
    SELECT 1, name, setting FROM managed
    WHERE name !~ '^(ssl|unix_socket_|archive_|primary_|recovery_|restore_|krb_)|_(file|directory)$'
      AND name NOT IN ('port', 'listen_addresses', 'fsync', 'dynamic_shared_memory_type')
      AND (name, setting) <> ('log_destination', '')
    UNION ALL
    -- Recycled WAL files would have to be copied with the cluster.
    VALUES (2, 'fsync', $1::text), (2, 'wal_recycle', 'off')
    UNION ALL
    SELECT 3, key, value FROM jsonb_each_text($2::jsonb)
)
SELECT string_agg(name || ' = ''' ||
                  replace(replace(replace(setting, chr(92), chr(92) || chr(92)), '''', ''''''),
                          chr(10), chr(92) || 'n') || '''',
                  chr(10) ORDER BY rank, name) AS text,
       EXISTS (SELECT FROM managed WHERE name = 'log_destination' AND setting <> '') AS logs,
       array_to_string(ARRAY(
           SELECT address
           FROM unnest(string_to_array(replace(current_setting('listen_addresses'), ' ', ''), ',')) AS address
           WHERE address ~ '^[0-9a-f.:]*[.:][0-9a-f]+$' AND address <> '0.0.0.0'), ',') AS addresses
FROM lines
