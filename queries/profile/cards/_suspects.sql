-- The ranks that are slow by their own work, each with its main cause. Figures are means over the steps that it has.
--
-- @columns rank BIGINT, stage BIGINT, steps BIGINT[], cause TEXT, excess_us DOUBLE, other_us DOUBLE, is_waited_for BOOLEAN, place UInt64
WITH blamed AS (
  SELECT rank, stage, array_sort(array_agg(DISTINCT step)) AS steps,
    sum(excess_us) FILTER (WHERE cause = 'host_dispatch') AS host_us,
    sum(excess_us) FILTER (WHERE cause = 'compute') AS computing_us,
    bool_or(is_hosts) AS is_hosts,
    sum(waited_for_us) >= 0.25 * sum(excess_us) AS is_waited_for
  FROM _slow_steps
  WHERE stays
  GROUP BY rank, stage
),
caused AS (
  SELECT b.rank, stage, b.steps, is_waited_for, is_hosts, greatest(host_us, computing_us) / judged_steps AS excess_us, min_cost_us,
    CASE WHEN host_us IS NOT NULL AND computing_us IS NOT NULL THEN least(host_us, computing_us) / judged_steps END AS other_us,
    classify_bottleneck(host_us, 0, computing_us, 0, NULL, NULL, 0)['cause'] AS cause
  FROM _step_time CROSS JOIN blamed b
  JOIN (SELECT rank, count(*) AS judged_steps FROM _compared_steps GROUP BY rank) j ON j.rank = b.rank
),
slow AS (
  SELECT rank, stage, steps, cause, excess_us, other_us, is_waited_for FROM caused WHERE excess_us >= min_cost_us OR is_hosts
),
slow_hosts AS (
  SELECT g.host, array_sort(array_distinct(flatten(array_agg(s.steps) FILTER (WHERE s.rank IS NOT NULL)))) AS steps
  FROM _stages g LEFT JOIN slow s ON s.rank = g.rank AND s.cause = 'host_dispatch'
  GROUP BY g.host
  HAVING count(s.rank) >= 5 AND count(s.rank) >= 0.6 * count(*)
),
-- A launch queue can hide most of a slow host from a card. Where most of its cards are slow, a small excess is enough.
housemates AS (
  SELECT c.rank, c.stage, h.steps, 'host_dispatch' AS cause, avg(host_us - peer_host_us) AS excess_us,
    CAST(NULL AS DOUBLE) AS other_us, false AS is_waited_for
  FROM _step_time CROSS JOIN slow_hosts h
  JOIN _stages g ON g.host = h.host
  JOIN _compared_steps c ON c.rank = g.rank
  LEFT ANTI JOIN slow s ON s.rank = c.rank
  GROUP BY c.rank, c.stage, h.steps
  HAVING avg(host_us - peer_host_us) >= 0.2 * max(min_cost_us)
)
SELECT *, row_number() OVER (PARTITION BY cause ORDER BY excess_us DESC, rank) AS place
FROM (SELECT * FROM slow UNION ALL SELECT * FROM housemates)
