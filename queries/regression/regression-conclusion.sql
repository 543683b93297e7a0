-- A sentence for each figure, the worst first.
--
-- @column text TEXT Its outcome and its cause.
WITH kernels AS (
  SELECT figure, sum(new_share_us) / nullif(sum(old_share_us), 0) - 1 AS compute_change FROM _part_changes WHERE part = 'compute' GROUP BY figure
)
SELECT concat_ws(' ',
    say(CASE WHEN change IS NULL THEN CASE WHEN v.figure = 'memory' THEN 'change.one_memory' WHEN have_data THEN 'change.unlike' ELSE 'change.no_data' END
      WHEN cause IS NOT NULL THEN 'change.with_cause' WHEN outcome = 'same' THEN 'change.same' ELSE 'change.seems_same' END,
      what => say('measure.' || v.figure), share => abs(change), cause, baseline, current, unit, sign => CASE WHEN change < 0 THEN '-' ELSE '+' END,
      way => say('way.' || CASE WHEN v.figure = 'memory' THEN 'size' ELSE 'time' END || CASE WHEN change < 0 THEN '_down' ELSE '_up' END)),
    say(CASE WHEN cause IS NOT NULL AND abs(compute_change) < $least_change THEN 'change.same_kernels' END, share => abs(compute_change),
      sign => CASE WHEN compute_change < 0 THEN '-' ELSE '+' END),
    say(CASE WHEN outcome <> 'cannot_tell' OR change IS NULL THEN NULL WHEN is_mixed THEN 'change.mixed' WHEN iterations < $least_iterations THEN 'change.too_few'
      ELSE 'change.too_noisy' END, iterations, noise)) AS text
FROM _verdicts v CROSS JOIN _both_facts LEFT JOIN kernels k ON k.figure = v.figure
ORDER BY outcome <> 'worse', outcome = 'worse' AND change <= $max_regression, place, outcome = 'same', change DESC NULLS LAST, v.figure
