-- An optimizer that passes over all parameters several times.
--
-- @into _opportunities
SELECT 'unfused_optimizer' AS kind, rank, sum(us) AS us, 'faster' AS change, 0 AS amount, array_agg(DISTINCT op_type) AS op_types, true AS is_ideal,
  say('opportunity.unfused_optimizer', rank, us => sum(us), calls => sum(step_calls), ops => array_sort(array_agg(DISTINCT op_type))) AS evidence,
  say('remedy.unfused_optimizer') AS remedy
FROM _sample_kernels
WHERE op_type ~* $piecewise_optimizer_ops AND op_type !~* 'norm|finite|unscale'
GROUP BY rank
HAVING sum(step_calls) > 1
