-- How each paired node, and each message of a batch, differs from its counterpart.
--
-- `input_error` and `output_error` are the worst of all values. The pairs `_peak` and `_norm` are those of floating-point values, from any
-- figure and from the Norm alone. In them, a vector beside a matrix, such as a bias, counts only as far as it is large enough to matter.
--
-- @by-rank
-- @columns step BIGINT, rank BIGINT, position BIGINT, entry BIGINT, input_error DOUBLE, output_error DOUBLE, parameter_error DOUBLE,
--   relative_error DOUBLE, input_choice DOUBLE, output_choice DOUBLE, matrix_input_peak DOUBLE, matrix_input_norm DOUBLE,
--   concentration DOUBLE, input_size DOUBLE, input_elements DOUBLE, output_size DOUBLE, output_elements DOUBLE, output_scale DOUBLE,
--   input_mean_error DOUBLE, output_mean_error DOUBLE, rounding_step DOUBLE, dtype_step DOUBLE, has_vague_input BOOLEAN,
--   has_unknown_input BOOLEAN, chooses_unseen BOOLEAN, has_exact_inputs BOOLEAN, lacks_inputs BOOLEAN, has_checksums BOOLEAN,
--   has_elements BOOLEAN, has_figures BOOLEAN, any_bit_differs BOOLEAN, layout_differs BOOLEAN, shape_differs BOOLEAN,
--   input_shape_differs BOOLEAN, input_peak DOUBLE, input_norm DOUBLE, output_peak DOUBLE, output_norm DOUBLE
WITH
counted AS (
  SELECT
    v.*,
    v.side IN ('input', 'parameter') AS is_input,
    v.content <> 'unreliable' AS is_reliable,
    -- Leaves out memory that nothing has written yet, inputs that only give a shape or a destination, and plain results such as seeds.
    v.content = 'data' AND (v.is_tensor OR v.side = 'input') AND (split_part(v.slot, '.', 1) IS DISTINCT FROM 'out')
      AND (api.habit IS DISTINCT FROM 'allocates')
      AND (api.habit IN ('fills', 'overwrites') AND v.side = 'input' AND (v.ordinal = 0 OR v.slot LIKE '0.%')) IS NOT TRUE AS is_data
  FROM (
    SELECT c.step, c.rank, c.position, a.habit FROM _dump_apis a JOIN _dump_counterparts c ON split_part(c.name, '.', 1) = a.name
    WHERE c.kind = 'api' AND c.direction = 'forward'
  ) api
  RIGHT JOIN _dump_value_pairs v ON v.step = api.step AND v.rank = api.rank AND v.position = api.position
),
sorted AS (
  SELECT
    *,
    CASE WHEN is_data AND in_both THEN CASE
      WHEN dtype_step IS NULL OR NOT same_shape THEN CASE WHEN is_input THEN 'choice in' ELSE 'choice out' END
      WHEN is_vector AND larger_norm IS NOT NULL THEN CASE WHEN is_input THEN 'vector in' ELSE 'vector out' END
      ELSE CASE WHEN is_input THEN 'in' ELSE 'out' END
    END END AS class
  FROM counted
),
totals AS (
  SELECT
    step, rank, position, coalesce(entry, 0) AS entry,
    max(CASE WHEN is_data AND is_input THEN error END) AS input_error,
    max(CASE WHEN is_data AND NOT is_input THEN error END) AS output_error,
    max(CASE WHEN side = 'parameter' THEN error END) AS parameter_error,
    max(CASE WHEN is_reliable AND NOT is_input THEN relative_error END) AS relative_error,
    max(CASE class WHEN 'choice in' THEN error END) AS input_choice, max(CASE class WHEN 'choice out' THEN error END) AS output_choice,
    max(CASE class WHEN 'in' THEN error END) AS matrix_input_peak, max(CASE class WHEN 'in' THEN norm_error END) AS matrix_input_norm,
    max(CASE class WHEN 'out' THEN error END) AS matrix_peak, max(CASE class WHEN 'out' THEN norm_error END) AS matrix_norm,
    max(CASE class WHEN 'vector in' THEN error END) AS in_peak, max(CASE class WHEN 'vector in' THEN error * larger_norm END) AS in_peak_size,
    max(CASE class WHEN 'vector in' THEN norm_error END) AS in_norm, max(CASE class WHEN 'vector in' THEN norm_error * larger_norm END) AS in_norm_size,
    max(CASE class WHEN 'vector out' THEN error END) AS out_peak, max(CASE class WHEN 'vector out' THEN error * larger_norm END) AS out_peak_size,
    max(CASE class WHEN 'vector out' THEN norm_error END) AS out_norm, max(CASE class WHEN 'vector out' THEN norm_error * larger_norm END) AS out_norm_size,
    max(CASE class WHEN 'out' THEN larger_norm / sqrt(elements) END) AS matrix_size,
    -- With two operands, a small one may be a factor.
    count(CASE WHEN class IN ('in', 'vector in') AND is_tensor THEN 1 END) > 2 AS has_many_operands,
    -- How far an error in one element can move the Norm.
    arg_max(coalesce(scale / larger_norm, 1), CASE WHEN class IN ('out', 'vector out') THEN norm_error END) AS concentration,
    max(CASE WHEN is_data AND is_input THEN larger_norm END) AS input_size, max(CASE WHEN is_data AND is_input THEN elements END) AS input_elements,
    max(CASE WHEN is_data AND NOT is_input THEN larger_norm END) AS output_size,
    max(CASE WHEN is_data AND NOT is_input THEN elements END) AS output_elements,
    max(CASE WHEN is_data AND NOT is_input THEN scale END) AS output_scale,
    max(CASE WHEN is_data AND is_input THEN mean_error END) AS input_mean_error,
    max(CASE WHEN is_data AND NOT is_input THEN mean_error END) AS output_mean_error,
    max(CASE WHEN is_data THEN rounding_step END) AS rounding_step, max(dtype_step) AS dtype_step,
    bool_or(is_data AND is_input AND is_vague) IS TRUE AS has_vague_input,
    bool_or((class = 'choice in' AND is_vague) OR recorded_inputs = 'some') IS TRUE AS has_unknown_input,
    bool_or(class = 'choice out' AND is_vague) AND bool_or(class IN ('in', 'vector in') AND is_tensor) AS chooses_unseen,
    bool_and(CASE WHEN is_data AND is_input AND is_tensor THEN has_elements OR same_checksum IS NOT NULL END) IS TRUE AS has_exact_inputs,
    bool_or(recorded_inputs = 'none') AS lacks_inputs,
    bool_or(same_checksum IS NOT NULL) AS has_checksums, bool_or(has_elements) AS has_elements, bool_or(has_figures) AS has_figures,
    bool_or(is_reliable AND in_both AND NOT coalesce(same_checksum, same_value AND error = 0)) AS any_bit_differs,
    bool_or(is_reliable AND NOT (in_both AND same_type AND same_shape)) AS layout_differs,
    bool_or(is_reliable AND in_both AND NOT same_shape) AS shape_differs,
    bool_or(is_reliable AND in_both AND NOT same_shape AND is_input) AS input_shape_differs
  FROM sorted
  GROUP BY step, rank, position, coalesce(entry, 0)
)
SELECT
  * EXCEPT (matrix_peak, matrix_norm, in_peak, in_peak_size, in_norm, in_norm_size, out_peak, out_peak_size, out_norm, out_norm_size, matrix_size, has_many_operands),
  greatest(0, matrix_input_peak, least(in_peak, CASE WHEN has_many_operands THEN in_peak_size / matrix_size END)) AS input_peak,
  greatest(0, matrix_input_norm, least(in_norm, CASE WHEN has_many_operands THEN in_norm_size / matrix_size END)) AS input_norm,
  greatest(0, matrix_peak, least(out_peak, out_peak_size / matrix_size)) AS output_peak,
  greatest(0, matrix_norm, least(out_norm, out_norm_size / matrix_size)) AS output_norm
FROM totals
