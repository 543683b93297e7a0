-- Slowness that all links share, on the stage that loses most by it.
--
-- @columns reason TEXT, steps BIGINT[], transport TEXT, rate DOUBLE, usual_rate DOUBLE, packet_bytes BIGINT, lost_us DOUBLE
WITH stages AS (
  SELECT reason, g.stage, sum(excess_us) / count(DISTINCT s.rank) AS excess_us, count(DISTINCT s.rank) AS ranks,
    array_sort(array_agg(DISTINCT step)) AS steps, first_value(transport ORDER BY excess_us DESC, transport) AS transport,
    sum(link_bytes) / sum(link_us) AS rate, max(usual_rate) AS usual_rate, sum(link_bytes) / sum(packets) AS packet_bytes
  FROM _pattern_calls s JOIN _stages g ON g.rank = s.rank
  GROUP BY reason, g.stage
),
ranked AS (
  SELECT *, row_number() OVER (ORDER BY round(excess_us) DESC, stage, reason) AS place, sum(excess_us) OVER (PARTITION BY stage) AS all_us
  FROM stages
)
SELECT reason, r.steps, transport, rate, usual_rate, packet_bytes, all_us / t.steps AS lost_us
FROM _step_time t CROSS JOIN ranked r
WHERE place = 1 AND all_us / t.steps >= min_cost_us
