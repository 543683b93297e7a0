-- A rank's longest gaps between kernels and communication calls. The first begins when the host began the step.
--
-- @param top BIGINT = 20 How many rows.
-- @columns rank BIGINT, step BIGINT, next_op TEXT, end_ns BIGINT, previous_op TEXT, start_ns BIGINT, gap_ns BIGINT
WITH work AS (
  SELECT rank, step, name, start_ns, end_ns FROM kernels WHERE rank IN (SELECT rank FROM _gap_rank)
  UNION ALL
  SELECT rank, nullif(step, -1), name, start_ns, end_ns FROM _calls WHERE rank IN (SELECT rank FROM _gap_rank)
),
gaps AS (
  SELECT w.rank, w.step, name AS next_op, start_ns AS end_ns, lag(name) OVER earlier AS previous_op,
    coalesce(max(end_ns) OVER earlier, start_ns - CAST(round(preparing_us * 1e3) AS BIGINT)) AS start_ns
  FROM work w LEFT JOIN _summaries s ON s.rank = w.rank AND s.step = coalesce(w.step, -1)
  WHERE start_ns IS NOT NULL
  WINDOW earlier AS (ORDER BY start_ns, end_ns, name ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT *, end_ns - start_ns AS gap_ns FROM gaps WHERE end_ns > start_ns ORDER BY gap_ns DESC, start_ns LIMIT $top
