-- The share of each rank's captured steps that is read; NULL for a pack of some steps, which does not know the others.
--
-- @inline
-- @columns rank BIGINT, share DOUBLE
SELECT a.rank, CASE WHEN NOT $lacks_steps THEN coalesce(s.steps, 0) / CAST(a.steps AS DOUBLE) END AS share
FROM (SELECT rank, count(*) AS steps FROM all_steps.step_trace GROUP BY rank) a
LEFT JOIN (SELECT rank, count(*) AS steps FROM step_trace GROUP BY rank) s ON s.rank = a.rank
