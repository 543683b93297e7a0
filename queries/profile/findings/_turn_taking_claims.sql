-- Work that is uneven within each step, though no rank has more of it in all.
--
-- @into _claims
WITH replayed AS (SELECT count(*) > 0 AS has_kernels FROM _iterations)
SELECT 'cluster' AS scope, CASE WHEN has_kernels THEN 'compute' ELSE 'unknown' END AS cause,
  CASE WHEN has_kernels THEN 'uneven_load' ELSE 'undetermined' END AS reason, w.steps, CASE WHEN has_kernels THEN 0 ELSE wait_us END AS excess_us,
  'uneven work' AS fix, 1 AS doubts, CASE WHEN has_experts THEN 'uneven_experts' ELSE 'moving_compute' END AS topic,
  say('found.turn_taking') AS headline, say('evidence.turn_taking', wait_us) AS evidence
FROM _step_time CROSS JOIN replayed CROSS JOIN _turn_taking w
WHERE NOT EXISTS (SELECT 1 FROM _moving WHERE part = 'load') AND (has_kernels OR wait_us >= 2 * min_cost_us)
