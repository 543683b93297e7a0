-- How long each card takes for the same work as the others, apart from how much it was given. Its compute is the two multiplied.
--
-- @column rank       BIGINT  Global rank.
-- @column pace       DOUBLE  1.0 is that of the healthy cards, and more is slower; NULL without kernels' shapes.
-- @column load       DOUBLE  Its work against the median of its stage, in the same phase; NULL if it only ran dummy batches.
-- @column stage      BIGINT  Its pipeline stage.
-- @column pace_error DOUBLE  The standard error of the pace.
-- @column is_slow    BOOLEAN Its pace stands out from the capture's own noise.
WITH loads AS (
  SELECT rank, sum(load_us) / nullif(sum(usual_us), 0) AS load
  FROM (SELECT rank, load_us, median(load_us) OVER (PARTITION BY stage, replica, phase, step) AS usual_us FROM _referred_steps)
  GROUP BY rank
)
SELECT g.rank, round(pace, 4) AS pace, round(load, 4) AS load, stage, round(error, 4) AS pace_error, is_slow
FROM _stages g LEFT JOIN _paces p ON p.rank = g.rank LEFT JOIN loads l ON l.rank = g.rank
ORDER BY g.rank
