-- Kernels far below their roofline, or far below matmuls of equal arithmetic. Those on few cores, or on the logits, have checks of their own,
-- and so does a slow card.
--
-- @into _opportunities
SELECT 'slow_kernel' AS kind, concat(op_type, ' ', rtrim(input_shapes, ';')) AS culprit, rank, gain_us AS us, 'faster' AS change, 1 - gain_us / us AS amount,
  [op_type] AS op_types, [input_shapes] AS shapes, CAST(NOT has_better_sibling AS BIGINT) AS doubts, NOT has_better_sibling AS is_ideal,
  concat_ws(' ', say(CASE WHEN is_cube THEN 'opportunity.slow_cube' ELSE 'opportunity.slow_vector' END, rank, op_type, shapes => rtrim(input_shapes, ';'), us, tflops, gb_s),
    say(CASE WHEN has_better_sibling THEN 'opportunity.siblings' END, rates => CAST(array_slice(array_sort(array_remove(sibling_tflops, round(tflops, 1))), -3, -1) AS TEXT[])),
    say(CASE WHEN share_of_peak IS NOT NULL THEN 'opportunity.roofline' END, share_of_peak)) AS evidence,
  say(CASE WHEN is_cube THEN 'remedy.slow_cube' ELSE 'remedy.slow_vector' END) AS remedy
FROM (SELECT *, coalesce(tflops < $far_below * best_tflops, false) AS has_better_sibling FROM _sample_kernels)
WHERE total_us / calls >= $large_kernel_us AND gain_us > 0 AND (has_better_sibling OR share_of_peak < $far_below * reach)
  AND NOT is_on_logits AND coalesce(2 * blocks > cores, true) AND coalesce(core_type, '') NOT IN ('AI_CPU', 'DSA_SQE') AND op_type !~ $layout_ops
  AND rank NOT IN (SELECT rank FROM _paces WHERE is_slow)
