-- If view $2 reads table $1: whether the view bypasses the table's row security, the SQL that mends
-- that, and the SQL for the table's grants that the view lacks.
SELECT t.relrowsecurity AND NOT EXISTS (
           SELECT FROM pg_options_to_table(v.reloptions)
           WHERE CASE option_name WHEN 'security_invoker' THEN option_value::boolean END) AS bypasses,
       CASE WHEN current_setting('server_version_num')::int >= 150000
            THEN format('ALTER VIEW %s SET (security_invoker);', v.oid::regclass) END AS invoker,
       (SELECT string_agg(format('GRANT %s%s ON %s TO %s;', g.privilege_type,
                                 ' (' || quote_ident(granted.name) || ')', v.oid::regclass,
                                 coalesce(nullif(g.grantee, 0)::regrole::text, 'PUBLIC')), E'\n')
        FROM (SELECT t.relacl, NULL::name, NULL::aclitem[]
              UNION ALL
              SELECT a.attacl, attname, b.attacl FROM pg_attribute a JOIN pg_attribute b USING (attname)
              WHERE a.attrelid = t.oid AND b.attrelid = v.oid) granted (acl, name, view_acl),
             aclexplode(granted.acl) g
        WHERE g.grantee <> v.relowner AND g.privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')
          AND NOT EXISTS (SELECT FROM aclexplode(v.relacl || granted.view_acl) h
                          WHERE h.grantee IN (g.grantee, 0) AND h.privilege_type = g.privilege_type)
       ) AS grants
FROM pg_class t, pg_class v
WHERE t.oid = $1 AND v.oid = $2 AND EXISTS (
    SELECT FROM pg_rewrite r JOIN pg_depend ON classid = r.tableoid AND objid = r.oid
    WHERE ev_class = v.oid AND refclassid = t.tableoid AND refobjid = t.oid)
