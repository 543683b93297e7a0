-- Each node that touched a non-finite value: how bad what it took and gave was.
--
-- Grade 2 is NaN or +inf in a tensor. Grade 1 is what programs use on purpose: -inf in a tensor, or a non-finite number as an argument.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, entry BIGINT, node TEXT, kind TEXT, name TEXT, direction TEXT, habit TEXT,
--   recorded_inputs TEXT, takes BIGINT, gives BIGINT, given BIGINT, constant BIGINT, has_bad_parameter BOOLEAN
SELECT
  t.step, t.rank, t.position, t.entry, t.node, t.kind, t.name, t.direction, api.habit, t.recorded_inputs,
  coalesce(max(t.grade) FILTER (WHERE t.is_input), 0) AS takes,
  coalesce(max(t.grade) FILTER (WHERE NOT t.is_input), 0) AS gives,
  max(t.severity) FILTER (WHERE NOT t.is_input) AS given,
  max(t.severity) FILTER (WHERE t.is_input AND NOT t.is_tensor) AS constant,
  bool_or(t.side = 'parameter') AS has_bad_parameter
FROM _dump_apis api
RIGHT JOIN (
  SELECT
    step, rank, position, entry, node, kind, name, direction, side, slot, ordinal, is_tensor, recorded_inputs,
    side IN ('input', 'parameter') AS is_input,
    CASE WHEN (is_tensor OR type IS NULL) AND nonfinite <> '-inf' THEN 2 ELSE 1 END AS grade,
    CASE nonfinite WHEN '-inf' THEN 1 WHEN 'inf' THEN 2 ELSE 3 END AS severity
  FROM dump_nonfinite
  WHERE content = 'data' AND NOT (side = 'input' AND split_part(slot, '.', 1) = 'out')
) t ON split_part(t.name, '.', 1) = api.name AND t.kind = 'api' AND t.direction = 'forward'
WHERE api.habit IS NULL OR NOT (
  api.habit IN ('allocates', 'fills', 'inspects') OR (api.habit = 'overwrites' AND t.is_input AND (t.ordinal = 0 OR t.slot LIKE '0.%'))
)
GROUP BY t.step, t.rank, t.position, t.entry, t.node, t.kind, t.name, t.direction, api.habit, t.recorded_inputs
