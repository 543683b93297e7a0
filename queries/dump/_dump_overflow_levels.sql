-- msprobe's overflow level of each node that has one.
--
-- @param jump       DOUBLE  = 100    An output Norm over this multiple of the input Norm is a jump.
-- @param calls_only BOOLEAN = false  Judge only communication calls, which spares a pass over the files.
-- @columns rank BIGINT, step BIGINT, position BIGINT, node TEXT, reason TEXT, nonfinite_inputs TEXT[], nonfinite_outputs TEXT[],
--   input_norm DOUBLE, output_norm DOUBLE, overflow_level TEXT
WITH nodes AS (
  SELECT rank, step, position, node, nonfinite_inputs, nonfinite_outputs, input_norm, output_norm
  FROM dump_nodes WHERE NOT $calls_only
  UNION ALL
  SELECT rank, step, position, node, nonfinite_inputs, nonfinite_outputs, input_norm, output_norm
  FROM _dump_calls WHERE $calls_only AND entry = 0
),
judged AS (
  SELECT
    *,
    CASE
      WHEN nonfinite_outputs IS NOT NULL AND nonfinite_inputs IS NULL THEN 'non-finite output from finite inputs'
      WHEN nonfinite_outputs IS NOT NULL THEN 'non-finite input and output'
      WHEN nonfinite_inputs IS NOT NULL THEN 'non-finite input, finite outputs'
      ELSE 'jump in norm'
    END AS reason,
    concat(split_part(node, '.', 1), '.', split_part(node, '.', 2)) AS api,
    concat(' ', array_to_string(nonfinite_inputs, ' '), ' ') AS inputs,
    concat(' ', array_to_string(nonfinite_outputs, ' '), ' ') AS outputs
  FROM nodes
  WHERE nonfinite_inputs IS NOT NULL OR nonfinite_outputs IS NOT NULL
     OR nanvl(output_norm / CASE input_norm WHEN 0 THEN 1 ELSE input_norm END, 0) > $jump
)
SELECT
  rank, step, position, node, reason, nonfinite_inputs, nonfinite_outputs, input_norm, output_norm,
  CASE reason
    WHEN 'non-finite output from finite inputs' THEN 'critical' WHEN 'non-finite input, finite outputs' THEN 'medium' ELSE 'high'
  END AS overflow_level
FROM judged
-- A call that has an uninitialised buffer keeps its level only if another tensor on that side is not finite.
WHERE CASE
  WHEN api IN ('Torch.empty', 'Torch.empty_like', 'Torch.empty_strided') THEN outputs ~ ' [1-9][0-9]* '
  WHEN api = 'Distributed.recv' THEN replace(inputs, ' tensor ', ' ') ~ ' [^0. ][^. ]* '
  WHEN api = 'Distributed.reduce_scatter' THEN replace(inputs, ' output ', ' ') ~ ' [^0. ][^. ]* '
  WHEN api IN (
    'Tensor.masked_fill_', 'Distributed.all_gather', 'Distributed.all_gather_into_tensor',
    'Distributed.reduce_scatter_tensor', 'Distributed._reduce_scatter_base'
  ) THEN inputs ~ ' [1-9][0-9]* '
  ELSE true
END
