-- Each rank's pace, load and host time in a round, against the reference, with the `change` that would make it like its peers.
-- `fixed_us` is what a fix for the whole cluster would leave.
--
-- @columns rank BIGINT, step BIGINT, mark BIGINT, stage BIGINT, replica BIGINT, peers BIGINT, step_us DOUBLE, part TEXT, cause TEXT,
--   own_us DOUBLE, peer_us DOUBLE, excess_us DOUBLE, moving_us DOUBLE, waited_for_us DOUBLE, has_pace BOOLEAN, tokens BIGINT, change TEXT,
--   amount DOUBLE, is_slow BOOLEAN
WITH steps AS (
  SELECT *, step_us * $min_share AS least_us, peer_waiting_us - waiting_us AS waits_less_us, peer_host_us * (more_tasks - 1) AS launching_us,
    host_us + hidden_us - peer_host_us * (more_tasks - 1) AS late_us,
    -- In a host-bound job, a card with less to compute is idle for longer, and neither it nor its peer is late.
    CASE WHEN peer_host_us > $host_bound_share * step_us
      THEN (computing_us + host_us - stage_work_us + stage_host_us - peer_host_us) / $explains ELSE step_us END AS most_us
  FROM _compared_steps
),
parts AS (
  SELECT *, 'pace' AS part, computing_us AS own_us, load_us AS peer_us, load_us AS fixed_us, computing_us - load_us AS waited_for_us,
    'scale' AS change, least(1 / pace, 1) AS factor, has_slow_pace AND 2 * (pace - 1) >= $slow_pace
      OR pace - 1 >= greatest($slow_pace, $sure_sigmas * pace_error) AND computing_us - load_us >= least_us AS is_slow
  FROM steps
  WHERE pace IS NOT NULL
  UNION ALL
  -- More kernels take more launching. Work that moves can only be spread. If most peers have as much, it is the others that have less.
  SELECT *, 'load', load_us + least(launching_us, greatest(host_us - peer_host_us, 0)), peer_load_us AS peer_us, mean_load_us AS fixed_us,
    waits_less_us AS waited_for_us, 'work like peers', NULL,
    load_us - middle_load_us >= least_us / more_tasks AND load_us - peer_load_us <= most_us
  FROM steps
  UNION ALL
  -- Where a whole stage is slow, it is the other stages that wait.
  SELECT *, 'host', late_us AS own_us, peer_host_us AS peer_us, peer_host_us AS fixed_us, waits_less_us + stage_host_us - peer_host_us,
    CASE WHEN peer_host_us < stage_host_us THEN 'host less' ELSE 'host like peers' END, NULL,
    late_us - peer_host_us BETWEEN least_us AND most_us AND late_us >= $host_spread * peer_host_us
  FROM steps
)
SELECT rank, step, mark, stage, replica, peers, step_us, part, CASE part WHEN 'host' THEN 'host_dispatch' ELSE 'compute' END AS cause,
  own_us, peer_us, own_us - peer_us AS excess_us, own_us - fixed_us AS moving_us, waited_for_us, pace IS NOT NULL AS has_pace,
  CASE WHEN more_tasks < 1 + $min_share THEN tokens END AS tokens,
  change, coalesce(factor, own_us - peer_us) AS amount, is_slow
FROM parts
