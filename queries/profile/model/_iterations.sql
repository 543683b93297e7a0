-- The iterations of the ranks that have kernels. `mark` is the profiler's step, and ranks are compared round by round.
-- A step's iterations are `is_whole` if they cover what its summary books; else its kernels or its calls are missing.
--
-- @columns rank BIGINT, component BIGINT, iteration BIGINT, mark BIGINT, round BIGINT, phase TEXT, tokens BIGINT, start_ns BIGINT,
--   is_partial BOOLEAN, tasks BIGINT, compute_us DOUBLE, transfer_us DOUBLE, peer_wait_us DOUBLE, pipeline_wait_us DOUBLE, host_us DOUBLE,
--   no_work_us DOUBLE, hidden_host_us DOUBLE, paced_us DOUBLE, expected_us DOUBLE, busy_us DOUBLE, is_whole BOOLEAN
WITH iterations AS (
  SELECT rank, component, i.iteration AS iteration, coalesce(i.step, -1) AS mark, i.round AS round, i.phase AS phase, i.tokens AS tokens,
    i.start_ns AS start_ns, i.is_partial AS is_partial, i.tasks AS tasks, i.compute_us AS compute_us, i.transfer_us AS transfer_us,
    i.peer_wait_us AS peer_wait_us, i.pipeline_wait_us AS pipeline_wait_us, i.host_us AS host_us, i.no_work_us AS no_work_us,
    i.hidden_host_us AS hidden_host_us, i.paced_us AS paced_us, i.expected_us AS expected_us, i.compute_us + i.transfer_us + i.peer_wait_us + i.pipeline_wait_us AS busy_us
  FROM (SELECT rank, component, unnest(iterations) AS i FROM _model WHERE has_kernels)
)
SELECT i.*, coalesce(sum(busy_us) OVER (PARTITION BY i.rank, mark) >= $whole_share * (s.computing_us + s.waiting_us),
  c.rank IS NOT NULL OR count(c.rank) OVER (PARTITION BY mark) = 0) AS is_whole
FROM iterations i
LEFT JOIN _summaries s ON s.rank = i.rank AND s.step = i.mark
LEFT JOIN (SELECT DISTINCT rank, step FROM _call_totals) c ON c.rank = i.rank AND c.step = i.mark
