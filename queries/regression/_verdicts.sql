-- Each figure with its outcome and its cause. One that only one run has, or not at like token counts, cannot be told.
--
-- @columns figure TEXT, outcome TEXT, baseline DOUBLE, current DOUBLE, unit TEXT, change DOUBLE, noise DOUBLE, iterations BIGINT,
--   cause TEXT, place BIGINT
WITH figures AS (
  SELECT figure FROM _run_iterations UNION SELECT figure FROM baseline._run_iterations
  UNION
  SELECT 'step' FROM _both_facts WHERE NOT have_data
)
SELECT f.figure, coalesce(outcome, 'cannot_tell') AS outcome, old_us / 1e3 AS baseline, new_us / 1e3 AS current, 'ms' AS unit, change, noise, iterations,
  CASE WHEN outcome <> 'same' AND abs(change) > $least_change THEN cause END AS cause, 0 AS place
FROM figures f LEFT JOIN _time_figures t ON t.figure = f.figure LEFT JOIN _causes c ON c.figure = f.figure
UNION ALL
SELECT 'memory', CASE WHEN change IS NULL THEN 'cannot_tell' WHEN change > $memory_noise THEN 'worse' WHEN change < -$memory_noise THEN 'better' ELSE 'same' END,
  old_bytes / 1048576e0, new_bytes / 1048576e0, 'MiB', change, $memory_noise, NULL AS iterations,
  say(CASE WHEN abs(change) > $memory_noise THEN 'change.memory' END, rank, old_bytes, new_bytes), 1
FROM _memory_figure
