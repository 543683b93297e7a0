-- Says what was compared, or why nothing was. That is an error if the user chose a rank or a file.
--
-- @param cause TEXT = 'compute' `compute` or `host_dispatch`.
-- @param slow BIGINT = NULL The slow rank.
-- @param fast BIGINT = NULL The rank to compare it with.
-- @param slow_path DATA = NULL A CSV or database file to use in place of the slow rank.
-- @param fast_path DATA = NULL A CSV or database file to use in place of the fast rank.
WITH sides AS (
  SELECT coalesce($slow_path, 'rank ' || coalesce(slow, $slow)) AS slow, coalesce($fast_path, 'rank ' || coalesce(fast, $fast)) AS fast,
    slow_steps, fast_steps, $slow_path IS NOT NULL OR s.rank IS NOT NULL AS has_slow, $fast_path IS NOT NULL OR f.rank IS NOT NULL AS has_fast
  FROM _diff_sides LEFT JOIN slow_path._ranks s ON s.rank = slow LEFT JOIN fast_path._ranks f ON f.rank = fast
),
found AS (
  SELECT coalesce(bool_or(slow_has_data), false) AS slow_has_data, coalesce(bool_or(fast_has_data), false) AS fast_has_data FROM _diff_totals
),
basis AS (
  SELECT bool_or(is_by_step) AS is_by_step,
    CASE
      WHEN bool_and(is_by_step) THEN 'over the selected steps'
      WHEN bool_or(is_by_step) THEN 'one over the selected steps, and one over its whole capture'
      WHEN NOT bool_or(is_narrowed) THEN 'over the whole capture'
      WHEN $cause = 'compute' THEN 'over the whole capture: op totals by step need a kernel list or a database'
      ELSE 'over the whole capture: API totals by step need a database'
    END AS span
  FROM (SELECT * FROM slow_path._statistics_basis UNION ALL SELECT * FROM fast_path._statistics_basis)
  WHERE cause = $cause
),
checked AS (
  SELECT *, fill('no {1} were compared: ', CASE $cause WHEN 'compute' THEN 'ops' ELSE 'APIs' END) || CASE
    WHEN slow IS NOT NULL AND NOT has_slow THEN slow || ' was not captured'
    WHEN fast IS NOT NULL AND NOT has_fast THEN fast || ' was not captured'
    WHEN slow IS NOT NULL AND NOT slow_has_data OR fast IS NOT NULL AND NOT fast_has_data THEN
      CASE WHEN slow IS NOT NULL AND NOT slow_has_data THEN slow ELSE fast END || CASE
        WHEN is_by_step THEN ' has none on record in the selected steps'
        WHEN $cause = 'compute' THEN ' has no op statistics, kernel list or database'
        ELSE ' has no API statistics, which need Level1 or above'
      END
    WHEN slow IS NULL OR fast IS NULL THEN 'there are no two ranks to choose; give --slow and --fast'
  END AS failure
  FROM sides CROSS JOIN found CROSS JOIN basis
)
SELECT CASE
  WHEN failure IS NOT NULL AND coalesce($slow, $fast) IS NULL AND coalesce($slow_path, $fast_path) IS NULL THEN failure
  WHEN failure IS NOT NULL THEN CAST(fail_with(failure) AS TEXT)
  WHEN slow_steps <> fast_steps THEN
    fill('slow: {1}; fast: {2}, with its totals over {3} steps scaled to {4} steps; {5}', slow, fast, fast_steps, slow_steps, span)
  ELSE fill('slow: {1}; fast: {2}; {3}', slow, fast, span)
END AS note
FROM checked
