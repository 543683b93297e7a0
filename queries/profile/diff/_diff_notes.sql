-- Says what was compared, or why nothing was. That is an error if the user chose a rank or a file.
--
-- @param cause TEXT = 'compute' `compute` or `host_dispatch`.
-- @param slow BIGINT = NULL The slow rank.
-- @param fast BIGINT = NULL The rank to compare it with.
-- @param slow_path DATA = NULL A CSV or database file to use in place of the slow rank.
-- @param fast_path DATA = NULL A CSV or database file to use in place of the fast rank.
-- @columns note TEXT
WITH sides AS (
  SELECT coalesce($slow_path, 'rank ' || coalesce(slow, $slow)) AS slow, coalesce($fast_path, 'rank ' || coalesce(fast, $fast)) AS fast,
    slow_steps, fast_steps, $slow_path IS NOT NULL OR s.rank IS NOT NULL AS has_slow, $fast_path IS NOT NULL OR f.rank IS NOT NULL AS has_fast
  FROM _diff_sides LEFT JOIN slow_path._ranks s ON s.rank = slow LEFT JOIN fast_path._ranks f ON f.rank = fast
),
found AS (
  SELECT coalesce(bool_or(slow_has_data), false) AS slow_has_data, coalesce(bool_or(fast_has_data), false) AS fast_has_data FROM _diff_totals
),
checked AS (
  SELECT *, CASE
    WHEN slow IS NOT NULL AND NOT has_slow THEN say('diff.not_captured', side => slow)
    WHEN fast IS NOT NULL AND NOT has_fast THEN say('diff.not_captured', side => fast)
    WHEN slow IS NOT NULL AND NOT slow_has_data OR fast IS NOT NULL AND NOT fast_has_data THEN
      say(CASE WHEN $is_narrowed THEN 'diff.none_in_steps' WHEN $cause = 'compute' THEN 'diff.no_ops' ELSE 'diff.no_apis' END,
        side => CASE WHEN slow IS NOT NULL AND NOT slow_has_data THEN slow ELSE fast END)
    WHEN slow IS NULL OR fast IS NULL THEN say('diff.no_pair')
  END AS why
  FROM sides CROSS JOIN found
),
worded AS (
  SELECT *, say(CASE WHEN why IS NOT NULL THEN 'diff.failed' END, why,
    what => say(CASE $cause WHEN 'compute' THEN 'diff.ops' ELSE 'diff.apis' END)) AS failure
  FROM checked
)
SELECT CASE
  WHEN failure IS NOT NULL AND coalesce($slow, $fast) IS NULL AND coalesce($slow_path, $fast_path) IS NULL THEN failure
  WHEN failure IS NOT NULL THEN CAST(fail_with(failure) AS TEXT)
  ELSE say(CASE WHEN slow_steps <> fast_steps THEN 'diff.scaled' ELSE 'diff.compared' END, slow, fast, fast_steps, slow_steps,
    span => say(CASE WHEN $is_narrowed THEN 'diff.by_step' ELSE 'diff.whole' END))
END AS note
FROM worded
