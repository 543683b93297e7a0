-- Each rank and round beside the reference of its peers: the median of the faster half of its stage, in its phase.
-- `load_us` is its compute at the reference's pace.
--
-- @columns rank BIGINT, step BIGINT, mark BIGINT, stage BIGINT, replica BIGINT, phase TEXT, peers BIGINT, step_us DOUBLE,
--   computing_us DOUBLE, host_us DOUBLE, waiting_us DOUBLE, pace DOUBLE, pace_error DOUBLE, has_slow_pace BOOLEAN, load_us DOUBLE,
--   tokens BIGINT, more_tasks DOUBLE, hidden_us DOUBLE, peer_computing_us DOUBLE, peer_load_us DOUBLE, middle_load_us DOUBLE,
--   mean_load_us DOUBLE, peer_waiting_us DOUBLE, stage_host_us DOUBLE, stage_work_us DOUBLE, peer_host_us DOUBLE
WITH paced AS (
  SELECT s.*, p.error * sqrt(count(*) OVER (PARTITION BY s.rank)) AS pace_error, p.is_slow AS has_slow_pace,
    paced_us / nullif(expected_us, 0) / p.scale / faster_half_median(paced_us / nullif(expected_us, 0)) OVER (PARTITION BY mark) AS pace
  FROM _steps s LEFT JOIN _paces p ON p.rank = s.rank
  WHERE NOT is_cut AND phase <> 'idle'
),
loaded AS (
  SELECT *, computing_us / coalesce(pace, 1) AS load_us,
    percent_rank() OVER (PARTITION BY stage, replica, phase, step ORDER BY computing_us / coalesce(pace, 1)) AS load_place
  FROM paced
),
staged AS (
  SELECT *, faster_half_median(computing_us + host_us) OVER peers AS stage_work_us,
    faster_half_median(computing_us) OVER peers AS peer_computing_us, faster_half_median(load_us) OVER peers AS peer_load_us,
    max(load_us) FILTER (WHERE 2 * load_place <= 1) OVER peers AS middle_load_us, avg(load_us) OVER peers AS mean_load_us,
    faster_half_median(host_us) OVER peers AS stage_host_us, -faster_half_median(-waiting_us) OVER peers AS peer_waiting_us,
    greatest(tasks / faster_half_median(tasks) OVER peers, 1) AS more_tasks, median(span_us) OVER peers AS stage_span_us,
    greatest(hidden_host_us - faster_half_median(hidden_host_us) OVER peers, 0) AS hidden_us,
    count(*) OVER peers AS peers, coalesce(min(host) OVER peers = max(host) OVER peers, count(*) OVER peers <= 8) AS is_one_host
  FROM loaded
  WINDOW peers AS (PARTITION BY stage, replica, phase, step)
),
-- The rounds of two replicas do not go together, so their usual ones are compared.
usual AS (
  SELECT *, CASE phase WHEN 'train' THEN stage_host_us ELSE median(stage_host_us) OVER (PARTITION BY stage, replica, phase) END AS usual_host_us
  FROM staged
),
across AS (
  SELECT *, max(stage_span_us) OVER (PARTITION BY replica, step) AS step_us,
    min(usual_host_us) OVER (PARTITION BY phase, CASE phase WHEN 'train' THEN step END) AS least_host_us
  FROM usual
)
SELECT rank, step, mark, stage, replica, phase, peers, step_us, computing_us, host_us, waiting_us, pace, pace_error, has_slow_pace, load_us,
  tokens, more_tasks, hidden_us, peer_computing_us, peer_load_us, middle_load_us, mean_load_us, peer_waiting_us, stage_host_us, stage_work_us,
  -- One host can hold a whole stage.
  CASE WHEN is_one_host AND usual_host_us > CASE phase WHEN 'train' THEN $stage_host ELSE $replica_host END * least_host_us
    AND usual_host_us - least_host_us > $stall_share * step_us THEN least_host_us ELSE stage_host_us END AS peer_host_us
FROM across
