-- The offsets at which wall-clock time $1 prints as $2 in this session. Near a change of offset
-- Postgres may read $1 on the other side of it, so the instants around are tried too.
SELECT pg_catalog.date_part('epoch', pg_catalog.timezone('UTC', $1::pg_catalog.timestamp)
                                     OPERATOR(pg_catalog.-) instant) AS seconds
FROM pg_catalog.generate_series(-180, 180, 10) AS minutes,
     LATERAL (SELECT $1::pg_catalog.timestamp::pg_catalog.timestamptz OPERATOR(pg_catalog.+)
                     pg_catalog.make_interval(mins => minutes)) AS candidate (instant)
WHERE instant::pg_catalog.text OPERATOR(pg_catalog.=) $2
