-- One row: the job's mean step, and the least that a finding must cost.
--
-- @param min_share DOUBLE = 0.03 Report what costs at least this share of the step.
WITH steps AS (
  SELECT step, max(step_us) AS step_us, count(*) AS ranks FROM _compared_steps GROUP BY step
)
SELECT avg(step_us) AS step_us, count(*) AS steps, sum(ranks) AS rank_steps, avg(step_us) * $min_share AS min_cost_us FROM steps
