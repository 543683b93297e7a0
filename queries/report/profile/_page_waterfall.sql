-- From the baseline's step to this run's, part by part. Of a server, it is the phase that changed most.
--
-- @columns y BIGINT, y_label TEXT, colour TEXT, band TEXT, begin DOUBLE, until DOUBLE, mark TEXT, step_ms DOUBLE
WITH parts AS (
  SELECT p.*, row_number() OVER (ORDER BY diff_ms DESC, part) AS place, sum(baseline_ms) OVER () AS old_ms, sum(ms) OVER () AS new_ms
  FROM regression_parts p JOIN (SELECT figure FROM _time_figures ORDER BY abs(change) DESC, figure LIMIT 1) USING (figure)
),
bars AS (
  SELECT place, say('part.' || part) AS label, CASE WHEN diff_ms > 0 THEN 'worse' ELSE 'better' END AS colour, diff_ms AS ms,
    old_ms + sum(diff_ms) OVER (ORDER BY place) AS until
  FROM parts
  UNION ALL
  SELECT 0, say('compare.baseline'), 'step', old_ms, old_ms AS until FROM parts WHERE place = 1
  UNION ALL
  SELECT 99, say('compare.this_run'), 'step', new_ms, new_ms AS until FROM parts WHERE place = 1
)
SELECT CAST(place AS BIGINT) AS y, label AS y_label, colour, say('activity.' || colour) AS band, until - ms AS begin, until,
  concat(CASE WHEN colour = 'worse' THEN '+' END, round(ms, 1)) AS mark, round(ms, 3) AS step_ms
FROM bars
ORDER BY y
