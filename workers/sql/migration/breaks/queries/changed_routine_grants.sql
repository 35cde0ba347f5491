-- Functions and procedures that were made anew, and lost a grant or a revocation by that.
, was AS (
    SELECT * FROM jsonb_to_recordset($1) x (oid oid, signature text, name text, proname name,
                                            proowner oid, acl aclitem[])
), now AS (
    SELECT * FROM jsonb_to_recordset($2) x (oid oid, signature text, name text, acl aclitem[])
    WHERE oid NOT IN (SELECT oid FROM was)
)
SELECT n.signature AS object, w.proname AS name, 'create' AS word,
       format('%s was made anew, and %s.', n.signature, concat_ws(', and ',
              CASE WHEN opened THEN 'every role may now execute it' END,
              lost || ' may no longer execute it')) AS message,
       concat_ws(E'\n', CASE WHEN opened THEN format('REVOKE ALL ON ROUTINE %s FROM PUBLIC;', n.signature) END,
                 format('GRANT EXECUTE ON ROUTINE %s TO ', n.signature) || lost || ';') AS recipe
FROM was w JOIN now n USING (name),
LATERAL (SELECT 0 IN (SELECT grantee FROM aclexplode(n.acl)) AND
                0 NOT IN (SELECT grantee FROM aclexplode(w.acl))) o (opened),
LATERAL (SELECT string_agg(coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), ', ')
         FROM aclexplode(w.acl)
         WHERE grantee <> w.proowner AND grantee NOT IN (SELECT grantee FROM aclexplode(n.acl))
           AND (opened OR 0 NOT IN (SELECT grantee FROM aclexplode(n.acl)))) l (lost)
WHERE w.oid NOT IN (SELECT oid FROM pg_proc) AND (opened OR lost IS NOT NULL)
  AND (w.signature = n.signature OR to_regproc(n.name) IS NOT NULL)
ORDER BY 1
