-- Says what was compared, or why nothing was.
--
-- @param slow_path DATA = NULL A CSV or database file to use in place of the slow rank.
-- @param fast_path DATA = NULL A CSV or database file to use in place of the fast rank.
WITH sides AS (
  SELECT coalesce($slow_path, 'rank ' || slow) AS slow, coalesce($fast_path, 'rank ' || fast) AS fast, slow_steps, fast_steps
  FROM _diff_sides
),
found AS (
  SELECT coalesce(bool_or(slow_has_data), false) AS slow_has_data, coalesce(bool_or(fast_has_data), false) AS fast_has_data FROM _diff_totals
)
SELECT CASE
  WHEN slow IS NULL OR fast IS NULL THEN 'nothing was compared: there are no two ranks to choose; give --slow and --fast'
  WHEN NOT slow_has_data THEN fill('nothing was compared: {1} has no such statistics', slow)
  WHEN NOT fast_has_data THEN fill('nothing was compared: {1} has no such statistics', fast)
  WHEN slow_steps <> fast_steps THEN fill('slow: {1}; fast: {2}, with its totals over {3} steps scaled to {4} steps', slow, fast, fast_steps, slow_steps)
  ELSE fill('slow: {1}; fast: {2}', slow, fast)
END AS note
FROM sides CROSS JOIN found
