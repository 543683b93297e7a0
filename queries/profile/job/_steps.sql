-- Each rank's steps. Here and in the other internal queries, step -1 stands for a job that marked none.
--
-- Host time is Free plus Preparing, since a stall before a step's first kernel shows only in Preparing.
-- Fused kernels count as communication, since they wait for peers.
--
-- @columns rank BIGINT, step BIGINT, computing_us DOUBLE, host_us DOUBLE, waiting_us DOUBLE, span_us DOUBLE, communication_us DOUBLE,
--   overlapped_us DOUBLE, free_us DOUBLE, preparing_us DOUBLE, bubble_us DOUBLE
WITH booked AS (
  SELECT * REPLACE (coalesce(step, -1) AS step), greatest(coalesce(preparing_us, 0), 0) AS lead_us
  FROM step_trace
  WHERE total_us > 0 AND computing_us >= 0 AND free_us IS NOT NULL AND NOT isnan(total_us)
),
-- A rank without kernels cannot have its fused time taken out, and would look slow beside those that have.
fused AS (
  SELECT b.*, least(coalesce(f.fused_us, 0), computing_us) AS fused_us,
    f.rank IS NULL AND count(f.rank) OVER (PARTITION BY b.step) > 0 AS is_unlike
  FROM booked b LEFT JOIN _fused_time f ON f.rank = b.rank AND f.step = b.step
)
SELECT rank, step, computing_us - fused_us AS computing_us, free_us + lead_us AS host_us,
  communication_not_overlapped_us + fused_us AS waiting_us, total_us + lead_us AS span_us,
  communication_us + fused_us AS communication_us, overlapped_us, free_us, preparing_us, bubble_us
FROM fused
WHERE NOT is_unlike
