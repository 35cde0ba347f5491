-- The definition of routine $1, with the body $2. A definition ends with the body and a dollar quote.
SELECT left(d, -length(prosrc || quote)) || $2 || quote || ';' AS recipe
FROM pg_proc, rtrim(pg_get_functiondef(oid), E'\n') d, substring(d FROM '\$[a-z]+\$$') quote
WHERE oid = $1
