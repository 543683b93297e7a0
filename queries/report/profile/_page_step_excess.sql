-- Each rank's own work above its stage's reference, step by step. A cell that several ranks or steps share shows the worst of them.
-- `darkest` is at least 10% of the step, so that noise stays pale.
--
-- @param step_rows BIGINT = 32 How many rows of steps the figure may have.
-- @columns x BIGINT, x_label TEXT, band TEXT, y BIGINT, y_label TEXT, mark TEXT, darkest DOUBLE, rank BIGINT, step BIGINT,
--   excess_percent DOUBLE, computing_excess_ms DOUBLE, host_excess_ms DOUBLE
WITH steps AS (
  SELECT step, (CAST(row_number() OVER (ORDER BY step) AS BIGINT) - 1) / ((count(*) OVER () - 1) / greatest($step_rows, 1) + 1) AS y
  FROM (SELECT DISTINCT coalesce(step, -1) AS step FROM step_excess)
),
step_rows AS (
  SELECT step, y, CASE
    WHEN step = -1 THEN say('label.all')
    WHEN count(*) OVER same_row = 1 THEN CAST(step AS TEXT)
    ELSE concat(min(step) OVER same_row, '-', max(step) OVER same_row) END AS y_label
  FROM steps
  WINDOW same_row AS (PARTITION BY y)
),
ranked AS (
  SELECT b.x, b.x_label, b.band, s.y, s.y_label, e.*, blamed.rank IS NOT NULL AS is_blamed,
    row_number() OVER (PARTITION BY b.x, s.y ORDER BY e.excess_share DESC NULLS LAST, e.rank, e.step) AS nth
  FROM step_excess e
  JOIN _page_rank_bins b ON b.rank = e.rank
  JOIN step_rows s ON s.step = coalesce(e.step, -1)
  LEFT JOIN _page_blamed blamed ON blamed.rank = e.rank
)
SELECT x, x_label, band, y, y_label, CASE WHEN is_blamed THEN say('label.rank', rank) END AS mark,
  greatest(ceil(100 * max(excess_share) OVER ()), 100 * $darkest_share) AS darkest,
  rank, step, round(100 * excess_share, 1) AS excess_percent, computing_excess_ms, host_excess_ms
FROM ranked
WHERE nth = 1
ORDER BY y, x
