-- Each value of a node beside the same value of its counterpart, and how far apart they are.
--
-- `error` is the worst that any figure shows. `norm_error` is the Norm's alone, in which the errors of single elements average out.
-- `rounding_step` is one step of the dtype as a share of the values, which is large among subnormals.
--
-- @inline
-- @columns step BIGINT, rank BIGINT, position BIGINT, side TEXT, slot TEXT, ordinal BIGINT, entry BIGINT, is_tensor BOOLEAN,
--   recorded_inputs TEXT, content TEXT, in_both BOOLEAN, same_type BOOLEAN, same_shape BOOLEAN, same_value BOOLEAN, same_checksum BOOLEAN,
--   has_elements BOOLEAN, is_vector BOOLEAN, elements DOUBLE, larger_norm DOUBLE, scale DOUBLE, error DOUBLE, dtype_step DOUBLE,
--   norm_error DOUBLE, mean_error DOUBLE, rounding_step DOUBLE, relative_error DOUBLE, has_figures BOOLEAN, is_vague BOOLEAN
WITH
here AS (
  SELECT t.*, c.pairing, CASE t.side WHEN 'gradient' THEN t.slot ELSE CAST(t.ordinal AS TEXT) END AS key
  FROM _dump_counterparts c JOIN _dump_values t ON t.step = c.step AND t.rank = c.rank AND t.position = c.position
  WHERE c.baseline_node IS NOT NULL
),
there AS (
  SELECT
    c.step, c.rank, c.position, t.side, t.content, t.is_tensor, t.type, t.dtype, t.shape, t.max, t.min, t.mean, t.norm, t.nonfinite, t.md5, t.value,
    CASE t.side WHEN 'gradient' THEN t.slot ELSE CAST(t.ordinal AS TEXT) END AS key
  FROM _dump_counterparts c
  JOIN baseline._dump_values t ON t.step = c.baseline_step AND t.rank = c.baseline_rank AND t.position = c.baseline_position
),
beside AS (
  SELECT
    coalesce(a.step, b.step) AS step, coalesce(a.rank, b.rank) AS rank, coalesce(a.position, b.position) AS position,
    coalesce(a.side, b.side) AS side, a.slot, a.ordinal, a.entry, a.is_tensor, a.recorded_inputs,
    CASE WHEN 'unreliable' IN (a.content, b.content) THEN 'unreliable' ELSE coalesce(a.content, b.content) END AS content,
    -- One framework returns a tensor where another returns None, or takes its arguments in another order.
    a.key IS NOT NULL AND b.key IS NOT NULL AND (a.is_tensor = b.is_tensor OR a.pairing = 'exact') AS in_both,
    a.type IS NOT DISTINCT FROM b.type AS same_type,
    CASE
      WHEN a.shape IS NOT DISTINCT FROM b.shape THEN true
      -- Axes of length 1 move no element.
      ELSE (regexp_replace(replace(a.shape, ']', ', '), '\b1, |^\[, $|\[', '', 'g') = regexp_replace(replace(b.shape, ']', ', '), '\b1, |^\[, $|\[', '', 'g')) IS TRUE
    END AS same_shape,
    a.nonfinite IS NOT DISTINCT FROM b.nonfinite AS same_finiteness,
    a.value IS NOT DISTINCT FROM b.value AS same_value,
    CASE WHEN length(a.md5) = length(b.md5) AND a.pairing <> 'ported' THEN a.md5 = b.md5 END AS same_checksum,
    lower(concat(a.dtype, ' ', b.dtype)) AS dtypes,
    a.type = 'bool' OR lower(a.dtype) LIKE '%bool' AS is_boolean,
    a.shape NOT LIKE '%,%' AS is_vector, CAST(greatest(a.elements, 1) AS DOUBLE) AS elements,
    a.max, a.min, b.max AS baseline_max, b.min AS baseline_min, b.mean AS baseline_mean, b.norm AS baseline_norm,
    a.max - b.max AS max_diff, a.min - b.min AS min_diff, a.mean - b.mean AS mean_diff, a.norm - b.norm AS norm_diff,
    nullif(nanvl(greatest(abs(a.norm), abs(b.norm)) + 0 * (a.norm - b.norm), 0), 0) AS larger_norm,
    -- The size of the finite extremes. Max, Min and Mean are measured against it, since a Mean near zero has no digits of its own.
    greatest(
      nanvl(abs(a.max) + 0 * a.max, 0), nanvl(abs(a.min) + 0 * a.min, 0), nanvl(abs(b.max) + 0 * b.max, 0), nanvl(abs(b.min) + 0 * b.min, 0)
    ) AS scale
  FROM here a FULL JOIN there b ON a.step = b.step AND a.rank = b.rank AND a.position = b.position AND a.side = b.side AND a.key = b.key
),
measured AS (
  SELECT
    v.*, e.differing IS NOT NULL AS has_elements,
    CASE
      WHEN NOT v.in_both THEN NULL
      WHEN NOT v.same_shape OR NOT v.same_finiteness THEN 1
      -- Two devices may round the statistics of equal tensors differently.
      WHEN e.differing = 0 THEN 0
      ELSE least(1, coalesce(greatest(
        nanvl(abs(max_diff) / scale, 0), nanvl(abs(min_diff) / scale, 0), nanvl(abs(mean_diff) / scale, 0), abs(norm_diff) / larger_norm,
        nanvl(e.max_abs_error / e.largest, 0),
        nanvl(e.distance / e.norm, 0), CASE WHEN NOT same_checksum AND e.differing IS NULL THEN $checksum_error END
      ), 0))
    END AS error,
    CASE
      WHEN dtypes LIKE '%float8%' THEN $step_float8 WHEN dtypes LIKE '%bfloat16%' THEN $step_bfloat16
      WHEN dtypes LIKE '%float16%' THEN $step_float16 WHEN NOT is_tensor OR dtypes LIKE '%float%' OR dtypes LIKE '%complex%' THEN $step_float32
    END AS dtype_step
  FROM _tensor_errors e
  RIGHT JOIN beside v ON e.step = v.step AND e.rank = v.rank AND e.position = v.position AND e.side = v.side AND e.ordinal = v.ordinal
)
SELECT
  step, rank, position, side, slot, ordinal, entry, is_tensor, recorded_inputs, content, in_both, same_type, same_shape, same_value,
  same_checksum, has_elements, is_vector, elements, larger_norm, scale, error, dtype_step,
  CASE WHEN larger_norm IS NULL OR NOT same_shape THEN error ELSE least(error, abs(norm_diff) / larger_norm) END AS norm_error,
  -- Against the Mean itself, or the spread of the Mean of so many elements.
  nanvl(abs(mean_diff) / greatest(abs(baseline_mean), larger_norm / elements), 0) AS mean_error,
  greatest(dtype_step, CASE WHEN dtype_step = $step_float16 OR dtypes LIKE '%.float16%' THEN
    $least_float16 / coalesce(larger_norm / sqrt(elements), nullif(scale, 0))
  END) AS rounding_step,
  -- msprobe's figure, except that a NaN on one side counts in full.
  CASE WHEN in_both AND is_boolean IS NOT TRUE THEN
    CASE WHEN NOT same_finiteness THEN 1 ELSE least(1, coalesce(greatest(
      nanvl(abs(max_diff / nullif(baseline_max, 0)), 0), nanvl(abs(min_diff / nullif(baseline_min, 0)), 0),
      nanvl(abs(mean_diff / nullif(baseline_mean, 0)), 0), nanvl(abs(norm_diff / nullif(baseline_norm, 0)), 0)
    ), 0)) END
  END AS relative_error,
  is_tensor AND (max_diff IS NOT NULL OR same_checksum IS NOT NULL OR has_elements) AS has_figures,
  -- Equal figures prove little where there is no Norm (integers, Booleans), or where a mask swamps it.
  is_tensor AND same_checksum IS NULL AND NOT has_elements AND (max <> min OR isnan(max))
    AND (larger_norm IS NULL OR min < -1000 * greatest(abs(max), 1)) AS is_vague
FROM measured
