-- Each value of a node beside the same value of its counterpart, and how far apart they are.
--
-- @inline
-- @columns step BIGINT, rank BIGINT, position BIGINT, side TEXT, slot TEXT, ordinal BIGINT, entry BIGINT, is_tensor BOOLEAN,
--   recorded_inputs TEXT, content TEXT, in_both BOOLEAN, same_type BOOLEAN, same_shape BOOLEAN, same_finiteness BOOLEAN,
--   same_value BOOLEAN, same_checksum BOOLEAN, dtypes TEXT, is_boolean BOOLEAN, max DOUBLE, min DOUBLE, baseline_max DOUBLE,
--   baseline_min DOUBLE, baseline_mean DOUBLE, baseline_norm DOUBLE, max_diff DOUBLE, min_diff DOUBLE, mean_diff DOUBLE, norm_diff DOUBLE,
--   larger_norm DOUBLE, scale DOUBLE, varies BOOLEAN, error DOUBLE, relative_error DOUBLE, is_vague BOOLEAN
WITH
here AS (
  SELECT t.*, c.baseline_position, CASE t.side WHEN 'gradient' THEN t.slot ELSE CAST(t.ordinal AS TEXT) END AS key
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
    a.key IS NOT NULL AND b.key IS NOT NULL AS in_both,
    a.type IS NOT DISTINCT FROM b.type AS same_type,
    a.shape IS NOT DISTINCT FROM b.shape AS same_shape,
    a.nonfinite IS NOT DISTINCT FROM b.nonfinite AS same_finiteness,
    a.value IS NOT DISTINCT FROM b.value AS same_value,
    CASE WHEN length(a.md5) = length(b.md5) THEN a.md5 = b.md5 END AS same_checksum,
    lower(concat(a.dtype, ' ', b.dtype)) AS dtypes,
    a.type = 'bool' OR lower(a.dtype) LIKE '%bool' AS is_boolean,
    a.max, a.min, b.max AS baseline_max, b.min AS baseline_min, b.mean AS baseline_mean, b.norm AS baseline_norm,
    a.max - b.max AS max_diff, a.min - b.min AS min_diff, a.mean - b.mean AS mean_diff, a.norm - b.norm AS norm_diff,
    greatest(abs(a.norm), abs(b.norm)) AS larger_norm,
    -- The size of the finite extremes. Max, Min and Mean are measured against it, since a Mean near zero has no digits of its own.
    greatest(
      nanvl(abs(a.max) + 0 * a.max, 0), nanvl(abs(a.min) + 0 * a.min, 0), nanvl(abs(b.max) + 0 * b.max, 0), nanvl(abs(b.min) + 0 * b.min, 0)
    ) AS scale
  FROM here a FULL JOIN there b ON a.step = b.step AND a.rank = b.rank AND a.position = b.position AND a.side = b.side AND a.key = b.key
)
SELECT
  *,
  CASE
    WHEN NOT in_both THEN NULL
    WHEN NOT same_shape OR NOT same_finiteness THEN 1
    ELSE least(1, coalesce(greatest(
      nanvl(abs(max_diff) / scale, 0), nanvl(abs(min_diff) / scale, 0), nanvl(abs(mean_diff) / scale, 0),
      nanvl(abs(norm_diff) / larger_norm, 0), CASE WHEN NOT same_checksum THEN 1e-30 END
    ), 0))
  END AS error,
  -- msprobe's figure, except that a NaN on one side counts in full.
  CASE WHEN in_both AND is_boolean IS NOT TRUE THEN
    CASE WHEN NOT same_finiteness THEN 1 ELSE least(1, coalesce(greatest(
      nanvl(abs(max_diff / nullif(baseline_max, 0)), 0), nanvl(abs(min_diff / nullif(baseline_min, 0)), 0),
      nanvl(abs(mean_diff / nullif(baseline_mean, 0)), 0), nanvl(abs(norm_diff / nullif(baseline_norm, 0)), 0)
    ), 0)) END
  END AS relative_error,
  -- Equal figures prove little where there is no Norm (integers, Booleans), or where a mask swamps it.
  is_tensor AND same_checksum IS NULL AND varies AND (
    larger_norm IS NULL OR isnan(0 * larger_norm) OR min < -1000 * greatest(abs(max), 1)
  ) AS is_vague
FROM (SELECT *, max IS NOT NULL AND (max <> min OR isnan(max)) AS varies FROM beside)
