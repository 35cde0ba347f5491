-- Records that the applied file $1 is now called $2.
UPDATE pgsandbox_migrations.applied SET file = $2 WHERE file = $1
