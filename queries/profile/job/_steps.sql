-- Each rank's steps. Here and in the other internal queries, step -1 stands for a job that marked none.
--
-- Host time is Free plus Preparing, since a stall before a step's first kernel shows only in Preparing.
-- A process that drives several cards counts as their mean.
SELECT rank, coalesce(step, -1) AS step,
  avg(computing_us) AS computing_us,
  avg(free_us + greatest(coalesce(preparing_us, 0), 0)) AS host_us,
  avg(communication_not_overlapped_us) AS waiting_us,
  avg(total_us + greatest(coalesce(preparing_us, 0), 0)) AS span_us,
  avg(communication_us) AS communication_us,
  avg(overlapped_us) AS overlapped_us,
  avg(free_us) AS free_us,
  avg(preparing_us) AS preparing_us,
  avg(bubble_us) AS bubble_us
FROM step_trace
WHERE total_us > 0 AND computing_us >= 0 AND free_us IS NOT NULL AND NOT isnan(total_us)
GROUP BY rank, step
