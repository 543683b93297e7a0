-- Says what was compared, or why nothing was. That is an error if the user chose a rank or a file.
--
-- @param slow BIGINT = NULL The slow rank.
-- @param fast BIGINT = NULL The rank to compare it with.
-- @param slow_path DATA = NULL A CSV or database file to use in place of the slow rank.
-- @param fast_path DATA = NULL A CSV or database file to use in place of the fast rank.
WITH sides AS (
  SELECT coalesce($slow_path, 'rank ' || coalesce(slow, $slow)) AS slow, coalesce($fast_path, 'rank ' || coalesce(fast, $fast)) AS fast, slow_steps, fast_steps
  FROM _diff_sides
),
found AS (
  SELECT coalesce(bool_or(slow_has_data), false) AS slow_has_data, coalesce(bool_or(fast_has_data), false) AS fast_has_data FROM _diff_totals
),
checked AS (
  SELECT *, 'nothing was compared: ' || CASE
    WHEN slow IS NOT NULL AND NOT slow_has_data THEN slow || ' was not captured, or has no such statistics'
    WHEN fast IS NOT NULL AND NOT fast_has_data THEN fast || ' was not captured, or has no such statistics'
    WHEN slow IS NULL OR fast IS NULL THEN 'there are no two ranks to choose; give --slow and --fast'
  END AS failure
  FROM sides CROSS JOIN found
)
SELECT CASE
  WHEN failure IS NOT NULL AND coalesce($slow, $fast) IS NULL AND coalesce($slow_path, $fast_path) IS NULL THEN failure
  WHEN failure IS NOT NULL THEN CAST(fail_with(failure) AS TEXT)
  WHEN slow_steps <> fast_steps THEN fill('slow: {1}; fast: {2}, with its totals over {3} steps scaled to {4} steps', slow, fast, fast_steps, slow_steps)
  ELSE fill('slow: {1}; fast: {2}', slow, fast)
END AS note
FROM checked
