-- Gives a row unless this postmaster has been through a crash recovery: see last_recovery.sql.
SELECT FROM pg_stat_get_archiver() WHERE stats_reset < pg_postmaster_start_time()
