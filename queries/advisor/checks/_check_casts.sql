-- Kernels that only change a type or a layout.
--
-- @into _opportunities
WITH kinds AS (
  SELECT *, sum(us) OVER (PARTITION BY rank, op_type) AS type_us FROM _sample_kernels WHERE op_type ~ $layout_ops AND NOT is_on_logits
)
SELECT 'casts' AS kind, rank, sum(us) AS us, 'faster' AS change, 0 AS amount, array_agg(op_type ORDER BY us DESC, op_type, input_shapes) AS op_types,
  array_agg(input_shapes ORDER BY us DESC, op_type, input_shapes) AS shapes, true AS is_ideal,
  say('opportunity.casts', rank, us => sum(us), calls => sum(step_calls), op_type => first_value(op_type ORDER BY type_us DESC, op_type), type_us => max(type_us)) AS evidence,
  say('remedy.casts') AS remedy
FROM kinds
GROUP BY rank
