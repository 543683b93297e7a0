-- The budget of every whole iteration. A summary gives a coarser one for each step: the least waiting rank's communication
-- is taken for the transfer. A stage waits for others by design, as far as its usual rank does.
--
-- @columns rank BIGINT, iteration BIGINT, step BIGINT, phase TEXT, start_ns BIGINT, tokens BIGINT, compute_us DOUBLE, transfer_us DOUBLE,
--   peer_wait_us DOUBLE, pipeline_wait_us DOUBLE, host_us DOUBLE, no_work_us DOUBLE, is_coarse BOOLEAN, duration_us DOUBLE
WITH across_stages AS (
  SELECT rank, step, sum(wait_us) AS wait_us
  FROM (SELECT c.*, min(stage) OVER (PARTITION BY group_id) < max(stage) OVER (PARTITION BY group_id) AS crosses FROM _call_totals c JOIN _stages USING (rank))
  WHERE crosses
  GROUP BY rank, step
),
coarse AS (
  SELECT s.rank, s.step, computing_us, host_us, waiting_us, least(greatest(bubble_us, a.wait_us, 0), waiting_us) AS bubble_us, stage
  FROM _steps s JOIN (SELECT rank, step, bubble_us FROM _summaries) b ON b.rank = s.rank AND b.step = s.mark
  LEFT JOIN across_stages a ON a.rank = s.rank AND a.step = s.mark
  WHERE NOT is_modelled AND NOT is_cut
),
budgets AS (
  SELECT i.rank, stage, iteration, mark, round, phase, start_ns, tokens, compute_us, transfer_us, peer_wait_us, pipeline_wait_us, host_us, no_work_us,
    false AS is_coarse
  FROM _iterations i JOIN _stages g ON g.rank = i.rank
  WHERE is_whole AND NOT is_partial
  UNION ALL
  SELECT rank, stage, greatest(step, 0), step, step AS round, 'train', NULL AS start_ns, NULL AS tokens, computing_us, min(waiting_us - bubble_us) OVER peers,
    waiting_us - bubble_us - min(waiting_us - bubble_us) OVER peers, bubble_us, host_us, 0, true
  FROM coarse
  WINDOW peers AS (PARTITION BY stage, step)
),
scheduled AS (
  SELECT *, least(pipeline_wait_us, median(pipeline_wait_us) OVER (PARTITION BY stage, mark, iteration)) AS by_design_us FROM budgets
)
SELECT rank, iteration, nullif(mark, -1) AS step, phase, start_ns, tokens, compute_us, transfer_us,
  peer_wait_us + pipeline_wait_us - by_design_us AS peer_wait_us, by_design_us AS pipeline_wait_us, host_us, no_work_us, is_coarse,
  compute_us + transfer_us + peer_wait_us + pipeline_wait_us + host_us AS duration_us
FROM scheduled
