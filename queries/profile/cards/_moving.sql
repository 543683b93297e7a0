-- Slowness that visits different ranks in different steps. It costs what the slowest rank of each step loses.
--
-- @columns cause TEXT, lost_us DOUBLE, steps BIGINT[], slowest_ranks BIGINT, rank BIGINT, step BIGINT, stage BIGINT, excess_us DOUBLE,
--   doubtful_ranks TEXT
WITH worst AS (
  SELECT cause, step, rank, stage, excess_us, moving_us,
    row_number() OVER (PARTITION BY cause, step ORDER BY moving_us DESC, rank) AS place
  FROM _slow_steps
  WHERE NOT stays
),
shares AS (
  SELECT *, sum(moving_us) OVER own / sum(moving_us) OVER (PARTITION BY cause) AS share, count(*) OVER own AS own_steps
  FROM worst
  WHERE place = 1
  WINDOW own AS (PARTITION BY cause, rank)
)
SELECT cause, sum(moving_us) / t.steps AS lost_us, array_sort(array_agg(step)) AS steps, count(DISTINCT rank) AS slowest_ranks,
  first_value(rank ORDER BY excess_us DESC, step) AS rank, first_value(step ORDER BY excess_us DESC, step) AS step,
  first_value(stage ORDER BY excess_us DESC, step) AS stage, max(excess_us) AS excess_us,
  -- Too few steps to blame them, but too many to clear them: one rank has most of the loss, or stalls keep to a few ranks.
  CASE WHEN cause = 'host_dispatch'
      AND power(count(DISTINCT rank) * t.steps / CAST(t.rank_steps AS DOUBLE), count(*) - count(DISTINCT rank)) < 0.005
    THEN rank_list(array_agg(rank))
    ELSE nullif(rank_list(array_agg(rank) FILTER (WHERE share >= 0.7 AND own_steps > 1)), '') END AS doubtful_ranks
FROM _step_time t CROSS JOIN shares
GROUP BY cause, t.steps, t.rank_steps, min_cost_us
HAVING sum(moving_us) / t.steps >= min_cost_us
