-- The same for all ranks, with each rank's use of its peak over its steps.
--
-- @columns rank BIGINT, op_type TEXT, input_shapes TEXT, dtype TEXT, core_type TEXT, calls BIGINT, total_us DOUBLE, flops DOUBLE,
--   bytes DOUBLE, blocks BIGINT, cycles_per_us DOUBLE, is_cube BOOLEAN, cores BIGINT, mhz DOUBLE, best_gb_s DOUBLE, is_ascend BOOLEAN,
--   tflops DOUBLE, gb_s DOUBLE, peak_tflops DOUBLE, peak_gb_s DOUBLE, type_factor DOUBLE, share_of_peak DOUBLE, reach DOUBLE, size DOUBLE,
--   best_tflops DOUBLE, sibling_tflops DOUBLE[], recoverable_us DOUBLE, utilization DOUBLE
SELECT e.*, CASE WHEN sum(CASE WHEN is_cube AND flops > 0 THEN total_us END) OVER card >= $counted_share * sum(CASE WHEN is_cube THEN total_us END) OVER card
  THEN sum(CASE WHEN is_cube THEN flops * calls END) OVER card / (steps_us * peak_tflops * 1e6) END AS utilization
FROM _efficiency e LEFT JOIN (SELECT rank, nullif(sum(total_us), 0) AS steps_us FROM _summaries GROUP BY rank) s ON s.rank = e.rank
WINDOW card AS (PARTITION BY e.rank)
