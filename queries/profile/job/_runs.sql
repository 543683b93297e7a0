-- One row, if some ranks made all their calls long after the others had made theirs. That may be their clocks.
-- But the ranks of one job take equally long for a step, so if that differs too, these are two runs.
--
-- @columns earlier BIGINT[], later BIGINT[], apart_minutes DOUBLE, are_two BOOLEAN
WITH ranks AS (
  SELECT rank, min(first_ns) AS first_ns, max(last_ns) AS last_ns FROM _call_totals GROUP BY rank
),
sides AS (
  SELECT rank, first_ns, first_ns > min(last_ns) OVER () + 60000000000 AS is_later FROM ranks
),
steps AS (
  SELECT median(total_us) FILTER (WHERE is_later) / median(total_us) FILTER (WHERE NOT is_later) AS ratio
  FROM sides r JOIN _summaries s ON s.rank = r.rank
  GROUP BY s.step
)
SELECT array_agg(rank) FILTER (WHERE NOT is_later) AS earlier, array_agg(rank) FILTER (WHERE is_later) AS later,
  round((min(first_ns) FILTER (WHERE is_later) - min(first_ns)) / 6e10) AS apart_minutes,
  coalesce(bool_or(differ), false) AS are_two
FROM sides CROSS JOIN (SELECT min(abs(ln(ratio))) > CASE count(ratio) WHEN 1 THEN $other_run_once ELSE $other_run END AS differ FROM steps)
HAVING bool_or(is_later)
