-- Even the faster cards wait for their hosts for much of the step. No host takes no time, so this is never replayed.
--
-- @into _claims
WITH usual AS (
  SELECT avg(host_share) AS share, array_sort(array_distinct(flatten(array_agg(l.steps)))) AS steps
  FROM _step_time CROSS JOIN _stage_loads l
  WHERE coalesce(stalled_us, 0) < min_cost_us
)
SELECT 'cluster' AS scope, 'host_dispatch' AS cause, 'undetermined' AS reason, u.steps, share * step_us AS excess_us,
  CAST(share < 2 * $host_bound_share AS BIGINT) AS doubts, 'host_bound' AS topic,
  say(CASE ranks WHEN 1 THEN 'found.card_host_bound' ELSE 'found.host_bound' END) AS headline,
  say(CASE ranks WHEN 1 THEN 'evidence.card_host_bound' ELSE 'evidence.host_bound' END, host_us => share * step_us, share) AS evidence
FROM _step_time CROSS JOIN (SELECT ranks FROM _capture) CROSS JOIN usual u
WHERE share > $host_bound_share
