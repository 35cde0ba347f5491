-- What a migration can change besides schema and rows. $1 the tables whose sequences do not count.
SELECT md5(concat_ws(' ',
    (SELECT string_agg(s.seqrelid || '=' || pg_sequence_last_value(s.seqrelid), ' ' ORDER BY s.seqrelid)
     FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid
     WHERE c.relpersistence <> 't' AND pg_has_role(c.relowner, 'USAGE')
       AND has_table_privilege(c.oid, 'SELECT')
       AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid
                                               AND refobjid = ANY ($1::oid[]))),
    (SELECT string_agg(setconfig::text, ' ' ORDER BY setdatabase, setrole) FROM pg_db_role_setting
     WHERE setrole = to_regrole(quote_ident(session_user))
        OR setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())),
    (SELECT count(*) FROM pg_largeobject_metadata)))
