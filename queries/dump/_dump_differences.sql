-- How each paired node, and each message of a batch, differs from its counterpart.
--
-- @columns step BIGINT, rank BIGINT, position BIGINT, entry BIGINT, input_error DOUBLE, output_error DOUBLE, relative_error DOUBLE,
--   has_vague_input BOOLEAN, lacks_inputs BOOLEAN, has_checksums BOOLEAN, any_bit_differs BOOLEAN, layout_differs BOOLEAN,
--   shape_differs BOOLEAN, input_shape_differs BOOLEAN, rounding DOUBLE
WITH counted AS (
  SELECT
    v.*,
    v.side IN ('input', 'parameter') AS is_input,
    v.content <> 'unreliable' AS is_reliable,
    -- Leaves out memory that nothing has written yet, inputs that only give a shape or a destination, and plain results such as seeds.
    v.content = 'data' AND (v.is_tensor OR v.side = 'input') AND (v.slot IS DISTINCT FROM 'out') AND (api.habit IS DISTINCT FROM 'allocates')
      AND (api.habit IN ('fills', 'overwrites') AND v.side = 'input' AND v.ordinal = 0) IS NOT TRUE AS is_data
  FROM (
    SELECT c.step, c.rank, c.position, a.habit FROM _dump_apis a JOIN _dump_counterparts c ON c.name = a.name
    WHERE c.kind = 'api' AND c.direction = 'forward'
  ) api
  RIGHT JOIN _dump_value_pairs v ON v.step = api.step AND v.rank = api.rank AND v.position = api.position
)
SELECT
  step, rank, position, coalesce(entry, 0) AS entry,
  max(CASE WHEN is_data AND is_input THEN error END) AS input_error,
  max(CASE WHEN is_data AND NOT is_input THEN error END) AS output_error,
  max(CASE WHEN is_reliable AND NOT is_input THEN relative_error END) AS relative_error,
  bool_or((is_data AND is_input AND is_vague) OR recorded_inputs = 'some') AS has_vague_input,
  bool_or(recorded_inputs = 'none') AS lacks_inputs,
  bool_or(same_checksum IS NOT NULL) AS has_checksums,
  bool_or(is_reliable AND in_both AND NOT coalesce(same_checksum, same_value AND error = 0)) AS any_bit_differs,
  bool_or(is_reliable AND NOT (in_both AND same_type AND same_shape)) AS layout_differs,
  bool_or(is_reliable AND in_both AND NOT same_shape) AS shape_differs,
  bool_or(is_reliable AND in_both AND NOT same_shape AND is_input) AS input_shape_differs,
  -- What rounding alone can do to a statistic.
  max(CASE WHEN dtypes LIKE '%bfloat16%' OR dtypes LIKE '%float8%' THEN $rounding_bfloat16
    WHEN dtypes LIKE '%float16%' THEN $rounding_float16 ELSE $rounding_float32 END) AS rounding
FROM counted
GROUP BY step, rank, position, coalesce(entry, 0)
