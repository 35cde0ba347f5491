-- Waits for any other session that applies a file, and makes the history table if there is none.
SET client_min_messages = warning;
SELECT pg_advisory_lock(hashtextextended('pgsandbox_migrations.applied', 0));
CREATE SCHEMA IF NOT EXISTS pgsandbox_migrations;
CREATE TABLE IF NOT EXISTS pgsandbox_migrations.applied (file text PRIMARY KEY, sha256 text NOT NULL);
RESET client_min_messages
