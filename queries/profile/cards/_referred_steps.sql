-- Each rank and step beside its stage's reference: the median of the stage's faster half.
--
-- @columns rank BIGINT, step BIGINT, stage BIGINT, computing_us DOUBLE, host_us DOUBLE, waiting_us DOUBLE, peers BIGINT, step_us DOUBLE,
--   peer_computing_us DOUBLE, mean_computing_us DOUBLE, peer_waiting_us DOUBLE, preparing_us DOUBLE, stage_host_us DOUBLE,
--   stage_work_us DOUBLE, peer_host_us DOUBLE
WITH staged AS (
  SELECT rank, step, stage, computing_us, host_us, waiting_us, span_us, preparing_us,
    faster_half_median(computing_us + host_us) OVER peers AS stage_work_us,
    faster_half_median(computing_us) OVER peers AS peer_computing_us,
    faster_half_median(host_us) OVER peers AS stage_host_us,
    -faster_half_median(-waiting_us) OVER peers AS peer_waiting_us,
    avg(computing_us) OVER peers AS mean_computing_us,
    median(span_us) OVER peers AS stage_span_us,
    count(*) OVER peers AS peers,
    coalesce(min(host) OVER peers = max(host) OVER peers, count(*) OVER peers <= 8) AS is_one_host
  FROM _staged_steps
  WHERE NOT is_cut
  WINDOW peers AS (PARTITION BY stage, step)
),
across AS (
  SELECT *, max(stage_span_us) OVER (PARTITION BY step) AS step_us, min(stage_host_us) OVER (PARTITION BY step) AS least_host_us
  FROM staged
)
SELECT rank, step, stage, computing_us, host_us, waiting_us, peers, step_us, peer_computing_us, mean_computing_us, peer_waiting_us,
  preparing_us, stage_host_us, stage_work_us,
  -- One host can hold a whole stage. Stages differ in host time, but not threefold.
  CASE WHEN is_one_host AND stage_host_us > 3 * least_host_us AND stage_host_us - least_host_us > 0.05 * step_us
    THEN least_host_us ELSE stage_host_us END AS peer_host_us
FROM across
