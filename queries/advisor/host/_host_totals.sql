-- The calls and the time per step of each name that a check knows, whether or not the card waited for it.
--
-- @param for_verdict BOOLEAN = false Whether `slow-card` asks.
-- @columns rank BIGINT, name TEXT, calls DOUBLE, total_us DOUBLE, is_api BOOLEAN, cause TEXT, layer BIGINT, is_graph BOOLEAN
WITH names AS (
  SELECT rank, api_name AS name, sum(count * share) AS calls, sum(total_us * share) AS total_us, true AS is_api FROM _api_totals
  WHERE rank IN (SELECT rank FROM _idle_ranks) AND share IS NOT NULL GROUP BY rank, api_name
  UNION ALL
  SELECT rank, name, count(*), sum(duration_us), is_api FROM _host_events GROUP BY rank, name, is_api
),
merged AS (
  SELECT n.rank, name, max(calls / CAST(steps AS DOUBLE)) AS calls, max(total_us / steps) AS total_us, bool_or(is_api) AS is_api
  FROM names n JOIN _idle_ranks r ON r.rank = n.rank
  GROUP BY n.rank, name
)
SELECT m.*, cause, layer, name ~ $graph_apis AS is_graph
FROM merged m LEFT JOIN _host_checks ON regexp_like(name, pattern)
QUALIFY row_number() OVER (PARTITION BY rank, name ORDER BY layer) = 1
