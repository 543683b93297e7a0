-- The profiler's summary of each rank's steps. Here and in the other internal queries, step -1 stands for a job that marked none.
--
-- @columns rank BIGINT, step BIGINT, total_us DOUBLE, computing_us DOUBLE, waiting_us DOUBLE, communication_us DOUBLE, free_us DOUBLE,
--   preparing_us DOUBLE, bubble_us DOUBLE
SELECT rank, coalesce(step, -1) AS step, total_us, computing_us, communication_not_overlapped_us AS waiting_us, communication_us,
  free_us, preparing_us, bubble_us
FROM step_trace
WHERE total_us > 0 AND computing_us >= 0 AND free_us IS NOT NULL AND NOT isnan(total_us)
