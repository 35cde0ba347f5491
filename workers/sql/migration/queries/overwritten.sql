-- It follows "WITH pairs AS (...), given AS (...)": a column's values `before` and `after` an UPDATE,
-- as text, where there was one before; and what the caller knows. Counts the values that were
-- erased, replaced by a constant, or cut off. Any other change is taken for a conversion.
, filled AS MATERIALIZED (
    SELECT before, after, before IS DISTINCT FROM after AS changed,
           coalesce(lower(btrim(after, E' \t\r\n')), '') IN ('', '{}', '[]', 'null') AS erased
    FROM pairs WHERE lower(btrim(before, E' \t\r\n')) NOT IN ('', '{}', '[]', 'null')
), erased AS (
    SELECT count(*), min(before) AS first, max(before) AS last FROM filled WHERE erased
), replaced AS (
    SELECT count(*), min(after) AS first, max(after) AS last,
           bool_and(starts_with(before, after)) AND min(length(after)) = max(length(after)) AS cut
    FROM filled WHERE changed AND NOT erased
)
SELECT
    -- One value that gave way to NULL everywhere, while others stayed, only stood for NULL.
    CASE WHEN e.first = e.last AND (e.count > 1 OR lower(e.first) IN ('0', '-1', '-', 'n/a', 'none'))
              AND (SELECT bool_and(before <> e.first) FROM filled WHERE NOT erased)
         THEN 0 ELSE e.count END AS erased,
    -- A few values that become one are categories that merge, unless every row was overwritten.
    CASE WHEN r.first = r.last AND NOT computed AND (
                  (SELECT count(DISTINCT before) >= 10 FROM filled WHERE changed AND NOT erased) OR
                  (updated_all AND (SELECT min(before) <> max(before) AND min(after) = max(after)
                                    FROM filled)))
         THEN r.count ELSE 0 END AS replaced,
    -- Removing blanks or one suffix loses nothing.
    CASE WHEN is_text AND r.cut AND
              (SELECT count(DISTINCT nullif(btrim(substr(before, length(after) + 1)), '')) > 1
               FROM filled WHERE changed AND NOT erased)
         THEN r.count ELSE 0 END AS cut
FROM erased e, replaced r, given
