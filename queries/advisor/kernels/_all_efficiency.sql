-- The same for all ranks, with each rank's use of its peak over its steps.
--
-- @columns rank BIGINT
SELECT e.*, CASE WHEN sum(total_us) FILTER (WHERE is_cube AND flops > 0) OVER card >= $counted_share * sum(total_us) FILTER (WHERE is_cube) OVER card
  THEN sum(flops * calls) FILTER (WHERE is_cube) OVER card / (steps_us * peak_tflops * 1e6) END AS utilization
FROM _efficiency e LEFT JOIN (SELECT rank, nullif(sum(total_us), 0) AS steps_us FROM _summaries GROUP BY rank) s ON s.rank = e.rank
WINDOW card AS (PARTITION BY e.rank)
