-- Slowness that visits different ranks in different rounds, with its worst case. Its excess is that of each round's slowest rank.
--
-- @columns part TEXT, excess_us DOUBLE, steps BIGINT[], rounds BIGINT, slowest_ranks BIGINT, doubtful_ranks BIGINT[], cause TEXT,
--   rank BIGINT, step BIGINT, stage BIGINT, replica BIGINT, worst_us DOUBLE, has_pace BOOLEAN
WITH worst AS (
  SELECT *, row_number() OVER (PARTITION BY part, replica, step ORDER BY moving_us DESC, rank) AS place FROM _slow_steps WHERE NOT stays
),
shares AS (
  SELECT *, sum(moving_us) OVER own / sum(moving_us) OVER (PARTITION BY part) AS share, count(*) OVER own AS own_rounds,
    row_number() OVER (PARTITION BY part ORDER BY excess_us DESC, step, rank) AS nth
  FROM worst
  WHERE place = 1
  WINDOW own AS (PARTITION BY part, rank)
),
parts AS (
  SELECT part, sum(moving_us) / t.steps AS excess_us, array_sort(array_agg(DISTINCT mark)) AS steps, count(*) AS rounds,
    count(DISTINCT rank) AS slowest_ranks,
    -- Too few steps to blame them, but too many to clear them: one rank has most of the loss, or stalls keep to a few ranks.
    CASE WHEN part = 'host' AND power(count(DISTINCT rank) * t.rounds / CAST(rank_rounds AS DOUBLE), count(*) - count(DISTINCT rank)) < $chance / 2
      THEN array_agg(DISTINCT rank)
      ELSE array_agg(DISTINCT rank) FILTER (WHERE share >= $most_of_loss AND own_rounds > 1 AND NOT (part = 'load' AND has_pace)) END AS doubtful_ranks
  FROM _step_time t CROSS JOIN shares
  GROUP BY part, t.steps, t.rounds, rank_rounds, min_cost_us
  -- A busy host's time varies anyway, which is part of being host-bound.
  HAVING sum(moving_us) / t.steps >= min_cost_us AND (part <> 'host' OR sum(own_us) >= $stall_factor * sum(peer_us))
)
SELECT p.*, w.cause, w.rank, w.step, w.stage, w.replica, w.excess_us AS worst_us, w.has_pace FROM parts p JOIN shares w ON w.part = p.part AND w.nth = 1
