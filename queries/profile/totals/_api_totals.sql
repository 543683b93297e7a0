-- `api_statistic` for the steps that are read, where `api_calls` has them. Otherwise it is whole, and `share` of its steps are read.
--
-- @inline
-- @columns rank BIGINT, level TEXT, api_name TEXT, count BIGINT, total_us DOUBLE, min_us DOUBLE, avg_us DOUBLE, max_us DOUBLE,
--   share DOUBLE
WITH either AS (
  SELECT rank, level, api_name, count(*) AS count, round(sum(duration_us), 6) AS total_us, min(duration_us) AS min_us,
    avg(duration_us) AS avg_us, max(duration_us) AS max_us, 1e0 AS share, true AS is_derived
  FROM summaries.api_calls WHERE $is_narrowed GROUP BY rank, level, api_name
  UNION ALL
  SELECT t.*, share, false FROM all_steps.api_statistic t LEFT JOIN _step_shares s ON s.rank = t.rank WHERE $is_narrowed
)
SELECT *, 1e0 AS share FROM all_steps.api_statistic WHERE NOT $is_narrowed
UNION ALL
SELECT * FROM (
  SELECT * EXCLUDE (is_derived, share), CASE WHEN is_derived = bool_or(is_derived) OVER (PARTITION BY rank) THEN share ELSE 0 END AS share FROM either)
WHERE share IS DISTINCT FROM 0
