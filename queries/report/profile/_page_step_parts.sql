-- Where the step goes. A column that several ranks share shows its worst rank, since a mean would hide one slow rank among many.
--
-- @columns x BIGINT, x_label TEXT, band TEXT, mark TEXT, rank BIGINT, computing_ms DOUBLE, preparing_ms DOUBLE, free_ms DOUBLE,
--   communication_ms DOUBLE, step_ms DOUBLE
WITH placed AS (
  SELECT b.x, b.x_label, b.band, s.*, blamed.rank IS NOT NULL AS is_blamed
  FROM step_summary s JOIN _page_rank_bins b ON b.rank = s.rank LEFT JOIN _page_blamed blamed ON blamed.rank = s.rank
),
ranked AS (
  SELECT *, row_number() OVER (PARTITION BY x ORDER BY is_blamed DESC, computing_excess_ms + host_excess_ms DESC NULLS LAST, rank) AS nth
  FROM placed
)
SELECT x, x_label, band, CASE WHEN is_blamed THEN say('label.rank', rank) END AS mark,
  rank, computing_ms, preparing_ms, free_ms, communication_ms, step_ms
FROM ranked
WHERE nth = 1
ORDER BY x
