-- Before 16 the flag can be reset, and some functions write in spite of it. A transaction id
-- alone proves nothing, since txid_current() takes one.
SELECT pg_catalog.current_setting('transaction_read_only')::pg_catalog.bool AS flag,
       CASE WHEN pg_catalog.pg_current_xact_id_if_assigned() IS NULL THEN false ELSE EXISTS (
           SELECT FROM pg_catalog.pg_stat_xact_all_tables
           WHERE GREATEST(n_tup_ins, n_tup_upd, n_tup_del) OPERATOR(pg_catalog.>) 0) END AS wrote
