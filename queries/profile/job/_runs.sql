-- One row, if some ranks made all their calls long after the others had made theirs. That may be their clocks.
-- But the ranks of one job take equally long for a step, so if that differs too, these are two runs.
WITH ranks AS (
  SELECT rank, min(first_ns) AS first_ns, max(last_ns) AS last_ns FROM _call_totals GROUP BY rank
),
sides AS (
  SELECT rank, first_ns, first_ns > min(last_ns) OVER () + 60000000000 AS is_later FROM ranks
),
steps AS (
  SELECT median(span_us) FILTER (WHERE is_later) / median(span_us) FILTER (WHERE NOT is_later) AS ratio
  FROM sides r JOIN _steps s ON s.rank = r.rank
  GROUP BY s.step
)
SELECT rank_list(array_agg(rank) FILTER (WHERE NOT is_later)) AS earlier, rank_list(array_agg(rank) FILTER (WHERE is_later)) AS later,
  round((min(first_ns) FILTER (WHERE is_later) - min(first_ns)) / 6e10) AS apart_minutes,
  coalesce(max(abs(ln(ratio))) > 0.03, false) AS are_two
FROM sides CROSS JOIN (SELECT median(ratio) AS ratio FROM steps)
HAVING bool_or(is_later)
