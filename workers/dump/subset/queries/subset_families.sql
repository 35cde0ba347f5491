-- Each table with itself, its partitions and all that inherit from it. Those of one table are together.
WITH RECURSIVE family (head, member) AS (
    SELECT oid, oid FROM pg_class WHERE relkind IN ('r', 'p')
    UNION
    SELECT head, inhrelid FROM family JOIN pg_inherits ON inhparent = member)
SELECT head, member FROM family ORDER BY head, member
