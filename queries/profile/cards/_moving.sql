-- Slowness that visits different ranks in different steps. It costs what the slowest rank of each step loses.
WITH worst AS (
  SELECT cause, step, rank, stage, excess_us, moving_us,
    row_number() OVER (PARTITION BY cause, step ORDER BY moving_us DESC, rank) AS place
  FROM _slow_steps
  WHERE NOT stays
)
SELECT cause, sum(moving_us) / t.steps AS lost_us, array_sort(array_agg(step)) AS steps, count(DISTINCT rank) AS slowest_ranks,
  first_value(rank ORDER BY excess_us DESC, step) AS rank, first_value(step ORDER BY excess_us DESC, step) AS step,
  first_value(stage ORDER BY excess_us DESC, step) AS stage, max(excess_us) AS excess_us
FROM _step_time t CROSS JOIN worst
WHERE place = 1
GROUP BY cause, t.steps, min_cost_us
HAVING sum(moving_us) / t.steps >= min_cost_us
