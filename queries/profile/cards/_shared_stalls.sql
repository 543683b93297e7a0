-- The steps in which the hosts of every stage stall at once, as at a warm-up or a checkpoint.
WITH stages AS (
  SELECT stage, step, max(peer_host_us) AS host_us, max(step_us) AS step_us, count(*) AS ranks FROM _referred_steps GROUP BY stage, step
),
compared AS (
  SELECT *, faster_half_median(host_us) OVER own AS usual_host_us, faster_half_median(step_us) OVER own AS usual_us
  FROM stages
  WINDOW own AS (PARTITION BY stage)
)
SELECT step, max(step_us) AS step_us, max(usual_us) AS usual_us
FROM compared
GROUP BY step
HAVING sum(ranks) > 1 AND bool_and(host_us > 2 * usual_host_us AND host_us - usual_host_us > 0.1 * usual_us AND step_us > 1.1 * usual_us)
