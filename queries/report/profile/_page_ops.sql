-- `op-diff` for one step. Only a rank that the verdict blames is red.
--
-- @columns op_type TEXT, ms DOUBLE, compared_ms DOUBLE, diff_ms DOUBLE, calls DOUBLE, compared_calls DOUBLE, colour TEXT,
--   first_label TEXT, second_label TEXT
WITH sides AS (
  SELECT slow, fast, CAST(coalesce(slow_steps, 1) AS DOUBLE) AS steps, b.rank IS NOT NULL AS is_blamed
  FROM _diff_sides(cause => 'compute') LEFT JOIN _page_blamed b ON b.rank = slow
)
SELECT op_type, round(slow_total_time_us / steps / 1e3, 3) AS ms, round(fast_total_time_us / steps / 1e3, 3) AS compared_ms,
  round(diff_total_time_us / steps / 1e3, 3) AS diff_ms, round(slow_count / steps, 1) AS calls, round(fast_count / steps, 1) AS compared_calls,
  CASE WHEN is_blamed THEN 'red' END AS colour, say('label.rank', rank => slow) AS first_label, say('label.rank', rank => fast) AS second_label
FROM sides CROSS JOIN op_diff
ORDER BY abs(diff_total_time_us) DESC, op_type
