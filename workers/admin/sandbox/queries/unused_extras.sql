-- The extra databases of role $1 that have no session.
SELECT datname FROM pg_database d
WHERE datname ~ '^extra_[0-9a-f]{10}_[0-9]+$' AND pg_get_userbyid(datdba) = $1
  AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE datid = d.oid)
