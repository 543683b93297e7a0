-- Op types, or for the host APIs, on the slow and the fast rank. A key that only one of them has is kept.
--
-- @param cause TEXT = 'compute' `compute` or `host_dispatch`.
-- @param slow_path DATA = NULL A CSV or database file to use in place of the slow rank.
-- @param fast_path DATA = NULL A CSV or database file to use in place of the fast rank.
-- @columns name TEXT, slow_total_time_us DOUBLE, slow_count BIGINT, fast_total_time_us DOUBLE, fast_count BIGINT,
--   diff_total_time_us DOUBLE, total_time_ratio_slow_vs_fast DOUBLE, slow_avg_time_us DOUBLE, fast_avg_time_us DOUBLE,
--   avg_time_diff_us DOUBLE, slow_has_data BOOLEAN, fast_has_data BOOLEAN
WITH sides AS (
  SELECT true AS is_slow, name, count, total_us FROM slow_path._statistics
  WHERE rank IN (SELECT slow FROM _diff_sides WHERE slow IS NOT NULL) AND cause = $cause AND is_exact
  UNION ALL
  SELECT false, name, count, total_us FROM fast_path._statistics
  WHERE rank IN (SELECT fast FROM _diff_sides WHERE fast IS NOT NULL) AND cause = $cause AND is_exact
),
totals AS (
  SELECT name,
    coalesce(sum(total_us) FILTER (WHERE is_slow), 0) AS slow_us, coalesce(sum(count) FILTER (WHERE is_slow), 0) AS slow_count,
    coalesce(sum(total_us * scale) FILTER (WHERE NOT is_slow), 0) AS fast_us,
    coalesce(sum(count * scale) FILTER (WHERE NOT is_slow), 0) AS fast_count
  FROM _diff_sides CROSS JOIN sides
  GROUP BY name
)
SELECT name, round(slow_us, 3) AS slow_total_time_us, slow_count, round(fast_us, 3) AS fast_total_time_us,
  CAST(round(fast_count) AS BIGINT) AS fast_count, round(slow_us - fast_us, 3) AS diff_total_time_us,
  round(CASE WHEN slow_us = fast_us THEN 1 ELSE slow_us / nullif(fast_us, 0) END, 6) AS total_time_ratio_slow_vs_fast,
  round(slow_us / nullif(slow_count, 0), 3) AS slow_avg_time_us, round(fast_us / nullif(totals.fast_count, 0), 3) AS fast_avg_time_us,
  round(slow_us / nullif(slow_count, 0) - fast_us / nullif(totals.fast_count, 0), 3) AS avg_time_diff_us,
  sum(slow_count) OVER () > 0 AS slow_has_data, sum(totals.fast_count) OVER () > 0 AS fast_has_data
FROM totals
