-- One row for each figure that either run recorded.
--
-- @column figure   TEXT    `step`, a serving phase, or `memory`.
-- @column outcome  TEXT    `worse`, `better`, `same` where the change is within the noise, or `cannot_tell`.
-- @column baseline DOUBLE  The figure in the baseline.
-- @column current  DOUBLE  The figure in this run.
-- @column change   DOUBLE  The difference, as a share of the baseline.
-- @column cause    TEXT    What explains most of it; NULL where nothing changed.
-- @column unit     TEXT    `ms` or `MiB`.
-- @column change_percent DOUBLE The change in percent.
-- @column noise_percent  DOUBLE How far two runs of one job may differ by chance; NULL with too few iterations.
-- @column fails    BOOLEAN It is worse by more than `--max-regression`.
-- @finding fails
-- @undecided _regression_undecided
SELECT figure, outcome, round(baseline, 3) AS baseline, round(current, 3) AS current, round(change, 4) AS change, cause, unit,
  round(100 * change, 1) AS change_percent, round(100 * noise, 1) AS noise_percent, outcome = 'worse' AND change > $max_regression AS fails
FROM _verdicts
ORDER BY place, fails DESC, figure
