-- What ALTER SYSTEM has set, each as JSON, but for where the cluster listens, where it keeps its
-- files and whether it syncs them, which are ours to choose.
SELECT DISTINCT ON (lower(name)) json_build_object('name', name, 'value', setting) AS item
FROM pg_file_settings
WHERE sourcefile ~ '/postgresql\.auto\.conf$'
  AND name !~* '^(port|listen_addresses|unix_socket_.*|data_directory|(config|hba|ident|external_pid)_file|fsync)$'
ORDER BY lower(name), seqno DESC
