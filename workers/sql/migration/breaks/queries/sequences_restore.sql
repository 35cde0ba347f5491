-- Puts back the sequences whose position was $1, and is now $2. A rollback does not.
SELECT setval(key::oid, split_part(value, ' ', 1)::bigint, split_part(value, ' ', 2)::boolean)
FROM jsonb_each_text($1) WHERE value <> $2::jsonb ->> key
