-- The ranks that are slow by their own work, each with the part that loses most. Figures are means over the steps that it has.
--
-- @columns rank BIGINT, stage BIGINT, part TEXT, cause TEXT, parts TEXT[], steps BIGINT[], rounds BIGINT, judged_steps BIGINT,
--   judged_rounds BIGINT, excess_us DOUBLE, other_us DOUBLE, is_waited_for BOOLEAN, place UInt64
WITH parts AS (
  SELECT s.rank, stage, part, cause, array_agg(DISTINCT mark) AS steps, count(*) AS rounds, bool_or(is_hosts) AS is_hosts,
    sum(excess_us) / judged_steps AS excess_us, sum(waited_for_us) / judged_steps AS waited_for_us, judged_steps, judged_rounds
  FROM _slow_steps s
  JOIN (SELECT rank, count(DISTINCT mark) AS judged_steps, count(*) AS judged_rounds FROM _compared_steps GROUP BY rank) j ON j.rank = s.rank
  WHERE stays
  GROUP BY s.rank, stage, part, cause, judged_steps, judged_rounds
),
-- A card whose pace is certainly slow is mentioned whatever it costs.
slow AS (
  SELECT rank, stage, first_value(part ORDER BY excess_us DESC, part) AS part, first_value(cause ORDER BY excess_us DESC, part) AS cause,
    array_agg(part) AS parts, array_sort(array_distinct(flatten(array_agg(p.steps)))) AS steps, max(p.rounds) AS rounds, judged_steps, judged_rounds,
    max(excess_us) AS excess_us, sum(excess_us) - max(excess_us) AS other_us, max(waited_for_us) >= $explains * max(excess_us) AS is_waited_for
  FROM _step_time CROSS JOIN parts p
  GROUP BY rank, stage, judged_steps, judged_rounds, min_cost_us
  HAVING max(excess_us) >= min_cost_us OR bool_or(is_hosts OR part = 'pace' AND 2 * p.rounds > judged_rounds)
),
slow_hosts AS (
  SELECT g.host, array_sort(array_distinct(flatten(array_agg(s.steps) FILTER (WHERE s.rank IS NOT NULL)))) AS steps, max(s.rounds) AS rounds
  FROM _stages g LEFT JOIN slow s ON s.rank = g.rank AND s.part = 'host'
  GROUP BY g.host
  HAVING count(s.rank) >= 5 AND count(s.rank) >= $most_of_host * count(*)
),
housemates AS (
  SELECT e.rank, e.stage, e.part, e.cause, ['host'] AS parts, h.steps, h.rounds, count(DISTINCT mark) AS judged_steps, count(*) AS judged_rounds,
    sum(e.excess_us) / count(DISTINCT mark) AS excess_us, 0.0 AS other_us, false AS is_waited_for
  FROM _step_time CROSS JOIN slow_hosts h JOIN _stages g ON g.host = h.host JOIN _excesses e ON e.rank = g.rank AND e.part = 'host'
  LEFT ANTI JOIN slow s ON s.rank = e.rank
  GROUP BY e.rank, e.stage, e.part, e.cause, h.steps, h.rounds
  HAVING sum(e.excess_us) / count(DISTINCT mark) >= $hidden_excess * max(min_cost_us)
)
SELECT *, row_number() OVER (PARTITION BY cause ORDER BY excess_us DESC, rank) AS place
FROM (SELECT * FROM slow UNION ALL SELECT * FROM housemates)
