-- How long each rank waits in a step because of each origin: the rank whose own work began the delay.
-- The rows are the slow cards, then the origins that cause the most waiting. A shared column shows the rank that waits longest.
--
-- @param origins BIGINT = 12 How many rows of origins the figure has.
-- @columns x BIGINT, x_label TEXT, band TEXT, y BIGINT, y_label TEXT, darkest DOUBLE, waiting_rank BIGINT, origin_rank BIGINT,
--   wait_ms_per_step DOUBLE
WITH outside AS (
  SELECT unnest(waiting_ranks) AS rank, origin_rank, wait_ms FROM late_arrivals WHERE NOT is_captured
),
waits AS (
  SELECT rank, coalesce(origin_rank, -1) AS origin, sum(wait_ms) / max(steps) AS wait_ms
  FROM _capture CROSS JOIN (
    SELECT rank, origin_rank, wait_us / 1e3 AS wait_ms FROM _origins WHERE rank <> last_rank AND origin_rank IS NOT NULL AND wait_us > 0
    UNION ALL
    SELECT * FROM outside
  )
  GROUP BY rank, coalesce(origin_rank, -1)
),
origins AS (
  SELECT origin, CAST(row_number() OVER (ORDER BY count(b.rank) > 0 DESC, round(sum(wait_ms), 3) DESC, origin) AS BIGINT) AS y
  FROM waits w LEFT JOIN _page_blamed b ON b.rank = w.origin
  GROUP BY origin
),
ranked AS (
  SELECT b.x, o.y, w.*, row_number() OVER (PARTITION BY b.x, o.y ORDER BY round(w.wait_ms, 3) DESC, w.rank) AS nth
  FROM origins o JOIN waits w ON w.origin = o.origin JOIN _page_rank_bins b ON b.rank = w.rank
  WHERE o.y <= $origins
)
SELECT c.x, c.x_label, c.band, y, CASE origin WHEN -1 THEN say('label.not_captured') ELSE CAST(origin AS TEXT) END AS y_label,
  greatest(max(wait_ms) OVER (), $darkest_share * step_us / 1e3) AS darkest,
  rank AS waiting_rank, nullif(origin, -1) AS origin_rank, round(wait_ms, 2) AS wait_ms_per_step
FROM _step_time
CROSS JOIN (SELECT DISTINCT x, x_label, band FROM _page_rank_bins) c
LEFT JOIN (SELECT * FROM ranked WHERE nth = 1) r ON r.x = c.x
ORDER BY y, c.x
