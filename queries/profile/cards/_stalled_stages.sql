-- The stages whose ranks all wait for their hosts twice as long as another stage's do, as when only the first stage loads data.
--
-- @columns stage BIGINT, steps BIGINT[], host_us DOUBLE, least_us DOUBLE, lost_us DOUBLE
WITH stages AS (
  SELECT stage, step, max(peer_host_us) AS host_us, min(max(peer_host_us)) OVER (PARTITION BY step) AS least_us, max(step_us) AS step_us
  FROM _compared_steps
  GROUP BY stage, step
)
SELECT stage, array_sort(array_agg(step)) AS steps, avg(host_us) AS host_us, avg(least_us) AS least_us,
  sum(host_us - least_us) / t.steps AS lost_us
FROM _step_time t CROSS JOIN stages s
WHERE host_us > 2 * least_us AND host_us - least_us > 0.05 * s.step_us
GROUP BY stage, t.steps, min_cost_us
HAVING sum(host_us - least_us) / t.steps >= min_cost_us
