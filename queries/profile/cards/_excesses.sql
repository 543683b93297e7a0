-- Each rank's host time and compute in a step, against the reference. `fixed_us` is what a fix for the whole cluster would leave.
--
-- @param min_share DOUBLE = 0.03 Report what costs at least this share of the step.
-- @columns rank BIGINT, step BIGINT, stage BIGINT, peers BIGINT, cause TEXT, own_us DOUBLE, peer_us DOUBLE, fixed_us DOUBLE,
--   waited_for_us DOUBLE, step_us DOUBLE, is_slow BOOLEAN
WITH steps AS (
  SELECT *, computing_us + host_us - stage_work_us + stage_host_us - peer_host_us AS work_excess_us, peer_host_us > 0.1 * step_us AS is_host_bound
  FROM _compared_steps
),
causes AS (
  -- Where a whole stage is slow, it is the other stages that wait.
  SELECT rank, step, stage, peers, 'host_dispatch' AS cause, host_us AS own_us, peer_host_us AS peer_us, peer_host_us AS fixed_us,
    peer_waiting_us - waiting_us + stage_host_us - peer_host_us AS waited_for_us, step_us, work_excess_us, is_host_bound
  FROM steps
  UNION ALL
  -- Work that moves can only be spread, not removed.
  SELECT rank, step, stage, peers, 'compute', computing_us, peer_computing_us, mean_computing_us, peer_waiting_us - waiting_us, step_us,
    work_excess_us, is_host_bound
  FROM steps
)
SELECT * EXCLUDE (work_excess_us, is_host_bound),
  own_us - peer_us >= step_us * $min_share
    -- Host time varies by a tenth between the healthy ranks of a host-bound job.
    AND (cause = 'compute' OR own_us >= 1.1 * peer_us)
    -- There, too, a card with less to compute is idle for longer, and neither it nor its peer is late.
    AND NOT (is_host_bound AND work_excess_us < 0.25 * (own_us - peer_us)) AS is_slow
FROM causes
