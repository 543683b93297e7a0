-- The cards of some stages wait for their hosts, and those of another do not.
--
-- @into _claims
WITH stalled AS (
  SELECT array_agg(stage) AS stages, array_sort(flatten(array_agg(ranks))) AS ranks, max(stalled_us) AS excess_us,
    array_sort(array_distinct(flatten(array_agg(stalled_steps)))) AS steps
  FROM _step_time CROSS JOIN _stage_loads
  WHERE stalled_us >= min_cost_us
  HAVING count(*) > 0
)
SELECT 'stage' AS scope, ranks, 'host_dispatch' AS cause, 'undetermined' AS reason, steps, excess_us, 'stage stall' AS fix, 1 AS doubts,
  'stage_stall' AS topic, say('found.stage_stall', ranks) AS headline, say('evidence.stage_stall', stages, excess_us) AS evidence
FROM stalled
