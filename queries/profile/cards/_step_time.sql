-- One row: the job's mean step, and the least that a finding must cost. One very long step does not raise that.
--
-- @param min_share DOUBLE = 0.03 Report what costs at least this share of the step.
-- @columns step_us DOUBLE, steps BIGINT, rank_steps BIGINT, min_cost_us DOUBLE
WITH steps AS (
  SELECT step, max(step_us) AS step_us, count(*) AS ranks, faster_half_median(max(step_us)) OVER () AS usual_us
  FROM _compared_steps
  GROUP BY step
)
SELECT avg(step_us) AS step_us, count(*) AS steps, sum(ranks) AS rank_steps,
  least(avg(step_us), 1.25 * max(usual_us)) * $min_share AS min_cost_us
FROM steps
