-- Even the faster cards wait for their hosts for much of the step. No host takes no time, so this is never replayed.
-- Its reason is the largest cause that the checks of `why-slow` find.
--
-- @into _claims
WITH usual AS (
  SELECT avg(host_share) AS share, array_sort(array_distinct(flatten(array_agg(l.steps)))) AS steps
  FROM _step_time CROSS JOIN _stage_loads l
  WHERE coalesce(stalled_us, 0) < min_cost_us
),
largest AS (
  SELECT * FROM _host_findings(for_verdict => true) WHERE us > first_us ORDER BY round(us - first_us) DESC, rank, cause LIMIT 1
)
SELECT 'cluster' AS scope, 'host_dispatch' AS cause, CASE WHEN l.cause = 'launch_overhead' THEN 'slow_launch' WHEN l.cause = 'sync' THEN 'extra_sync'
  WHEN l.cause IS NOT NULL THEN 'host_gaps' ELSE 'undetermined' END AS reason, CASE WHEN l.cause <> 'launch_overhead' THEN name END AS culprit, u.steps, share * step_us AS excess_us,
  CAST(share < 2 * $host_bound_share AS BIGINT) AS doubts, 'host_bound' AS topic,
  say(CASE ranks WHEN 1 THEN 'found.card_host_bound' ELSE 'found.host_bound' END) AS headline,
  concat_ws(' ', say(CASE ranks WHEN 1 THEN 'evidence.card_host_bound' ELSE 'evidence.host_bound' END, host_us => share * step_us, share), l.evidence,
    say(CASE WHEN source IS NOT NULL THEN 'advisor.source' END, source)) AS evidence,
  concat_ws(' ', say('remedy.' || l.topic), say('advice.host_bound')) AS advice
FROM _step_time CROSS JOIN (SELECT ranks FROM _capture) CROSS JOIN usual u LEFT JOIN largest l ON true
WHERE share > $host_bound_share
