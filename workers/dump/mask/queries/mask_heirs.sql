-- Each table, with every table that inherits from it, however far down. Partitions are left out.
WITH RECURSIVE heirs (parent, heir) AS (
    SELECT inhparent, inhrelid FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE NOT relispartition
    UNION
    SELECT parent, inhrelid FROM heirs JOIN pg_inherits ON inhparent = heir
)
SELECT parent, json_agg(heir::text) AS heirs FROM heirs GROUP BY parent
