-- A hash of all that decides how the session's role and the role $1 log in.
SELECT md5(concat(
    (SELECT string_agg(r::text, ',' ORDER BY r.oid) FROM pg_authid r WHERE rolname IN (session_user, $1)),
    (SELECT string_agg(s::text, ',' ORDER BY setdatabase, setrole) FROM pg_db_role_setting s
     WHERE (setrole = 0 AND setdatabase = 0)
        OR setrole IN (SELECT oid FROM pg_authid WHERE rolname IN (session_user, $1))))) AS logins
