-- A cross-entropy made of single passes over the logits. A fused one makes one pass forward and one backward.
--
-- @into _opportunities
WITH losses AS (
  SELECT rank, sum(us) AS all_us, 2 * max(us) AS fused_us, count(*) AS passes, array_agg(op_type ORDER BY us DESC, op_type, input_shapes) AS op_types,
    array_agg(input_shapes ORDER BY us DESC, op_type, input_shapes) AS shapes
  FROM _sample_kernels
  WHERE is_on_logits
  GROUP BY rank
)
SELECT 'unfused_loss' AS kind, rank, all_us - fused_us AS us, 'faster' AS change, fused_us / all_us AS amount, op_types, shapes,
  say('opportunity.unfused_loss', rank, all_us, shapes => split_part(shapes[1], ';', 1), ops => array_slice(array_distinct(op_types), 1, 5)) AS evidence,
  say('remedy.unfused_loss') AS remedy
FROM losses
WHERE all_us > fused_us
