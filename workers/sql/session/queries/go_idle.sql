-- What DISCARD ALL does, which may not share a message. A closed session would also have handed
-- in its statistics.
RESET ALL; CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; DEALLOCATE ALL; UNLISTEN *;
DISCARD PLANS; DISCARD TEMP; DISCARD SEQUENCES;
SELECT pg_catalog.pg_advisory_unlock_all(), pg_catalog.pg_stat_force_next_flush() /* pgsandbox */;
