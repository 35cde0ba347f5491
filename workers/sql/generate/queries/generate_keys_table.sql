-- The keys of parent tables. Each list is numbered from 0 within each `prefix`, which holds the
-- columns that the child has already chosen. `size` counts the keys with that prefix.
CREATE TEMPORARY TABLE IF NOT EXISTS pgsandbox_keys (
    list int, prefix text COLLATE "C", place bigint, size bigint, key text[],
    PRIMARY KEY (list, prefix, place)) ON COMMIT DROP
