-- The second step, or the only one, on one rank of each stage and on one clock. Gaps too narrow to see are drawn as compute.
--
-- @columns y BIGINT, y_label TEXT, colour TEXT, band TEXT, begin DOUBLE, until DOUBLE, rank BIGINT, kind TEXT, start_ms DOUBLE, ms DOUBLE
WITH shown AS (
  SELECT s.rank, s.stage, clock_ns, step_us FROM _samples s JOIN _model m ON m.rank = s.rank WHERE NOT is_coarse
  QUALIFY row_number() OVER (PARTITION BY s.stage ORDER BY s.rank) = 1
),
steps AS (
  SELECT s.*, start_ns AS first_ns, start_ns + CAST(duration_us * 1e3 AS BIGINT) AS last_ns
  FROM shown s JOIN _budgets b ON b.rank = s.rank
  QUALIFY row_number() OVER (PARTITION BY s.rank ORDER BY start_ns) = least(count(*) OVER (PARTITION BY s.rank), 2)
),
runs AS (
  SELECT k.rank, start_ns, start_ns + CAST(duration_us * 1e3 AS BIGINT) AS end_ns, step_us FROM _kernel_runs k JOIN steps s ON s.rank = k.rank
  WHERE start_ns BETWEEN first_ns AND last_ns
),
stretches AS (
  SELECT rank, min(start_ns) AS start_ns, max(end_ns) AS end_ns
  FROM (
    SELECT *, sum(CAST(coalesce(is_apart, true) AS BIGINT)) OVER (PARTITION BY rank ORDER BY start_ns) AS stretch
    FROM (SELECT *, start_ns - max(end_ns) OVER (PARTITION BY rank ORDER BY start_ns ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) > step_us AS is_apart FROM runs))
  GROUP BY rank, stretch
),
calls AS (
  SELECT c.rank, kind, start_ns, end_ns, start_ns + CAST(coalesce(wait_us, 0) * 1e3 AS BIGINT) AS met_ns FROM _calls c JOIN steps s ON s.rank = c.rank
  WHERE start_ns BETWEEN first_ns AND last_ns AND end_ns - start_ns > step_us
),
bars AS (
  SELECT rank, 1 AS layer, 'host' AS colour, NULL AS kind, first_ns AS start_ns, last_ns AS end_ns FROM steps
  UNION ALL SELECT rank, 2, 'wait', kind, start_ns, met_ns FROM calls WHERE met_ns > start_ns
  UNION ALL SELECT rank, 3, 'transfer', kind, met_ns, end_ns FROM calls
  UNION ALL SELECT rank, 4, 'compute', NULL AS kind, start_ns, end_ns FROM stretches
),
timed AS (
  SELECT b.*, stage, (start_ns + clock_ns - min(first_ns + clock_ns) OVER ()) / 1e6 AS start_ms, (least(end_ns, last_ns) - start_ns) / 1e6 AS ms
  FROM bars b JOIN steps s ON s.rank = b.rank
)
SELECT stage AS y, say('label.lane', stage, rank) AS y_label, colour, say('activity.' || colour) AS band, start_ms AS begin, start_ms + ms AS until,
  rank, kind, round(start_ms, 3) AS start_ms, round(ms, 3) AS ms
FROM timed
ORDER BY layer, stage, start_ns, end_ns
