-- The password verifiers of a sandbox's cluster, each as JSON, but for those of the roles $1 and $2.
SELECT json_build_object('role', rolname, 'verifier', rolpassword) AS item
FROM pg_authid
WHERE rolpassword IS NOT NULL AND rolname !~ '^pg_' AND rolname NOT IN ($1, $2)
ORDER BY rolname
