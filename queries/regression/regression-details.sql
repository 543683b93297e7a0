-- The kernels, collectives, host calls, modules and lines that changed most, in the figures that changed. Time is per step, as a mean over ranks.
--
-- @param  top BIGINT = 5 How many rows of each kind.
-- @column figure         TEXT   `step`, or a serving phase.
-- @column kind           TEXT   `kernel`, `collective`, `api`, `host_op`, `module` or `line`. Against another make of card, `op` takes the place of `kernel`.
-- @column name           TEXT   Its name, with its shapes and module where they were compared.
-- @column how            TEXT   `slower`, `faster`, `more_calls`, `fewer_calls`, `new` or `vanished`.
-- @column baseline_ms    DOUBLE Its time in the baseline. A module, a line and an op have that of their kernels.
-- @column ms             DOUBLE Its time in this run.
-- @column diff_ms        DOUBLE This run minus the baseline.
-- @column baseline_calls DOUBLE Its calls in the baseline.
-- @column calls          DOUBLE Its calls in this run.
SELECT d.figure, kind, concat_ws(' ', name, shapes, module) AS name, how, round(d.old_us / 1e3, 3) AS baseline_ms, round(d.new_us / 1e3, 3) AS ms,
  round(change_us / 1e3, 3) AS diff_ms, round(old_calls, 1) AS baseline_calls, round(new_calls, 1) AS calls
FROM _detail_changes d JOIN _time_figures t ON t.figure = d.figure
WHERE kind = 'op' AND change_us > 0 OR outcome <> 'same' AND abs(change_us) >= $shown_part * t.old_us AND abs(change_us) > $least_change * d.old_us AND kind <> 'op'
QUALIFY row_number() OVER (PARTITION BY d.figure, kind ORDER BY kind = 'op' AND how = 'new', round(abs(change_us), 3) DESC, d.name, shapes, module) <= $top
ORDER BY d.figure, array_position(['op', 'kernel', 'collective', 'module', 'line', 'host_op', 'api'], kind), kind = 'op' AND how = 'new', abs(diff_ms) DESC, name
