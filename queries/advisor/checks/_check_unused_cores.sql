-- Long kernels that use at most half of the card's cores.
--
-- @into _opportunities
SELECT 'unused_cores' AS kind, concat_ws(' ', op_type, rtrim(input_shapes, ';')) AS culprit, rank, us * (1 - blocks / CAST(cores AS DOUBLE)) AS us, 'faster' AS change,
  blocks / CAST(cores AS DOUBLE) AS amount, [op_type] AS op_types, [input_shapes] AS shapes, true AS is_ideal, 1 AS doubts,
  say('opportunity.unused_cores', rank, op_type, us, blocks, cores) AS evidence, say('remedy.unused_cores') AS remedy
FROM _sample_kernels
WHERE 2 * blocks <= cores AND total_us / calls >= $large_kernel_us AND core_type NOT IN ('AI_CPU', 'DSA_SQE')
