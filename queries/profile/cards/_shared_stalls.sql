-- The rounds in which the hosts of every stage stall at once, as at a warm-up or a checkpoint, with no more to compute than usual.
--
-- In a long stall ranks differ by chance, and by enough to hide a real fault, so it is set aside. But not if a few ranks
-- account for most of it, or if stalls are many enough to tell chance from a culprit.
--
-- @columns step BIGINT, mark BIGINT, longer_us DOUBLE, shared_us DOUBLE, usual_us DOUBLE, is_set_aside BOOLEAN
WITH stages AS (
  SELECT stage, step, max(mark) AS mark, max(peer_host_us) AS host_us, max(peer_load_us) AS load_us, max(step_us) AS step_us, count(*) AS ranks
  FROM _referred_steps
  WHERE phase = 'train'
  GROUP BY stage, step
),
compared AS (
  SELECT *, host_us - faster_half_median(host_us) OVER own AS stall_us, load_us - faster_half_median(load_us) OVER own AS more_us,
    faster_half_median(step_us) OVER own AS usual_us
  FROM stages
  WINDOW own AS (PARTITION BY stage)
),
stalls AS (
  SELECT step, max(mark) AS mark, max(step_us - usual_us) AS longer_us, min(stall_us) AS shared_us, max(usual_us) AS usual_us
  FROM compared
  GROUP BY step
  HAVING sum(ranks) > 1 AND bool_and(2 * stall_us > host_us AND least(stall_us, step_us - usual_us) > $min_share * usual_us AND more_us < stall_us)
)
SELECT *, shared_us >= greatest($shared_part * longer_us, $long_stall * usual_us) AND count(*) OVER () < 3 AS is_set_aside FROM stalls
