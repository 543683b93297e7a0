-- What changed within the parts, as means over ranks. A change of time is split into more calls at the old speed, and slower calls.
-- Against another make of card, ops are paired by name, and by shapes and module where both runs have those.
--
-- @columns figure TEXT, kind TEXT, name TEXT, shapes TEXT, module TEXT, old_us DOUBLE, new_us DOUBLE, old_calls DOUBLE, new_calls DOUBLE,
--   change_us DOUBLE, how TEXT
WITH code AS (
  SELECT *, true AS is_new FROM _run_code UNION ALL SELECT *, false FROM baseline._run_code
),
levels AS (
  SELECT level, count(module) FILTER (WHERE is_new) > 0 AND count(module) FILTER (WHERE NOT is_new) > 0 AS has_modules
  FROM code GROUP BY level HAVING bool_or(is_new) AND NOT bool_and(is_new)
),
recorded AS (
  SELECT *, count(shapes) FILTER (WHERE is_new) OVER pair > 0 AND count(shapes) FILTER (WHERE NOT is_new) OVER pair > 0 AS is_paired
  FROM (SELECT kind, name, shapes, CASE WHEN has_modules THEN module END AS module, is_new, calls, us FROM code JOIN levels USING (level))
  WINDOW pair AS (PARTITION BY kind, name, shapes, module)
),
sides AS (
  SELECT figure, CASE WHEN is_call THEN 'collective' ELSE 'kernel' END AS kind, name, shapes, CAST(NULL AS TEXT) AS module, is_new, weight * calls AS calls, weight * us AS us
  FROM _kernel_changes
  UNION ALL
  SELECT figure, kind, name, CASE WHEN is_paired THEN shapes END, module, is_new, calls, us
  FROM recorded CROSS JOIN _both_facts JOIN _time_figures ON figure = 'step'
  WHERE CASE kind WHEN 'op' THEN is_port WHEN 'api' THEN NOT is_port ELSE true END
),
pairs AS (
  SELECT figure, kind, name, shapes, module, sum(CASE WHEN is_new THEN 0 ELSE us END) AS old_us, sum(CASE WHEN is_new THEN us ELSE 0 END) AS new_us,
    sum(CASE WHEN is_new THEN 0 ELSE calls END) AS old_calls, sum(CASE WHEN is_new THEN calls ELSE 0 END) AS new_calls
  FROM sides
  GROUP BY 1, 2, 3, 4, 5
)
SELECT *, new_us - old_us AS change_us, CASE
    WHEN old_calls = 0 THEN 'new' WHEN new_calls = 0 THEN 'vanished'
    WHEN kind IN ('kernel', 'collective', 'api', 'host_op') AND 2 * (new_calls - old_calls) * old_us / old_calls / nullif(new_us - old_us, 0) > 1
      THEN CASE WHEN new_calls > old_calls THEN 'more_calls' ELSE 'fewer_calls' END
    WHEN new_us > old_us THEN 'slower' ELSE 'faster'
  END AS how
FROM pairs
