-- The SCRAM salt of role $1, if nothing in the catalog could keep that role out of database $2.
SELECT split_part(split_part(r.rolpassword, '$', 2), ':', 2) AS salt
FROM pg_authid r, pg_database d
WHERE r.rolname = $1 AND d.datname = $2
  AND r.rolcanlogin AND r.rolvaliduntil IS NULL AND r.rolconnlimit = -1
  AND d.datallowconn AND d.datconnlimit = -1 AND has_database_privilege(r.oid, d.oid, 'CONNECT')
  AND NOT EXISTS (SELECT FROM pg_db_role_setting
                  WHERE setdatabase IN (0, d.oid) AND setrole IN (0, r.oid))
