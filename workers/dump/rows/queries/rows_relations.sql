-- The tables and sequences that pg_dump creates. A standby has no rows for an unlogged one.
SELECT c.oid, n.nspname AS schema, c.relname AS name, format('%I.%I', n.nspname, c.relname) AS quoted,
       c.relkind AS kind, coalesce(pg_partition_root(c.oid)::oid, c.oid) AS root,
       c.relpersistence = 'u' AND pg_is_in_recovery() AS unreadable
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = ANY ($1::"char"[]) AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')
  -- The sequence of an identity column belongs to whatever its table belongs to.
  AND NOT EXISTS (
      SELECT FROM pg_depend own
      JOIN pg_depend member ON (member.classid, member.objid) = (own.refclassid, own.refobjid)
      WHERE own.classid = c.tableoid AND own.objid = c.oid AND own.deptype = 'i' AND member.deptype = 'e')
ORDER BY c.oid
