-- Kernels that fell back to the AI CPU.
--
-- @into _opportunities
SELECT 'ai_cpu' AS kind, op_type AS culprit, rank, sum(us) AS us, 'faster' AS change, 0 AS amount, [op_type] AS op_types, true AS is_ideal,
  say('opportunity.ai_cpu', rank, op_type, us => sum(us), calls => sum(step_calls), dtype => max(dtype)) AS evidence, say('remedy.ai_cpu') AS remedy
FROM _sample_kernels
WHERE core_type = 'AI_CPU'
GROUP BY rank, op_type
