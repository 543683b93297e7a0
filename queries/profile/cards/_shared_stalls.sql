-- The steps in which the hosts of every stage stall at once, as at a warm-up or a checkpoint, with no more to compute than usual.
--
-- In such a stall ranks differ by chance, and by enough to hide a real fault, so it is set aside. But not if a few ranks
-- account for most of it, or if stalls are many enough to tell chance from a culprit.
--
-- @columns step BIGINT, longer_us DOUBLE, shared_us DOUBLE, is_set_aside BOOLEAN
WITH stages AS (
  SELECT stage, step, max(peer_host_us) AS host_us, max(peer_computing_us) AS computing_us, max(step_us) AS step_us, count(*) AS ranks
  FROM _referred_steps
  GROUP BY stage, step
),
compared AS (
  SELECT *, faster_half_median(host_us) OVER own AS usual_host_us, faster_half_median(computing_us) OVER own AS usual_computing_us,
    faster_half_median(step_us) OVER own AS usual_us
  FROM stages
  WINDOW own AS (PARTITION BY stage)
),
stalls AS (
  SELECT step, max(step_us - usual_us) AS longer_us, min(host_us - usual_host_us) AS shared_us
  FROM compared
  GROUP BY step
  HAVING sum(ranks) > 1 AND bool_and(host_us > 2 * usual_host_us AND host_us - usual_host_us > 0.1 * usual_us
    AND step_us > 1.1 * usual_us AND computing_us < 1.5 * usual_computing_us)
)
SELECT *, shared_us >= 0.3 * longer_us AND count(*) OVER () < 3 AS is_set_aside FROM stalls
