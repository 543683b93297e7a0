-- One row: the job's mean step, and the least that a finding must cost. Without step marks, the capture is one step.
--
-- @columns step_us DOUBLE, steps BIGINT, rounds BIGINT, rank_rounds BIGINT, min_cost_us DOUBLE
WITH rounds AS (
  SELECT mark, replica, max(step_us) AS step_us, count(*) AS ranks FROM _compared_steps GROUP BY mark, replica, step
),
replicas AS (
  SELECT mark, sum(step_us) AS step_us, sum(ranks) AS ranks, count(*) AS rounds FROM rounds GROUP BY mark, replica
),
steps AS (
  SELECT max(step_us) AS step_us, sum(ranks) AS ranks, max(rounds) AS rounds, faster_half_median(max(step_us)) OVER () AS usual_us
  FROM replicas
  GROUP BY mark
)
SELECT avg(step_us) AS step_us, count(*) AS steps, sum(rounds) AS rounds, sum(ranks) AS rank_rounds,
  least(avg(step_us), $long_step * max(usual_us)) * $min_share AS min_cost_us
FROM steps
