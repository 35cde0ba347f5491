-- With the usual costs, the planner scans a whole table to find a few in a thousand of its rows.
-- Parallel workers would load the source, and return rows in another order each time.
-- The savepoint is for walk_unlock().
SET random_page_cost = 0.25;
SET max_parallel_workers_per_gather = 0;
SAVEPOINT pgsandbox_walk
