-- The saved tensors that belong together. The table `dump_tensor_errors` has a row for each pair whose files are there.
--
-- @param  tolerance          DOUBLE = NULL  Errors up to this are rounding.
-- @column step               BIGINT  Training step.
-- @column rank               BIGINT  Global rank.
-- @column position           BIGINT  The node's place in the rank's step.
-- @column side               TEXT    As in `dump_tensors`.
-- @column ordinal            BIGINT  As in `dump_tensors`.
-- @column data_name          TEXT    As in `dump_tensors`.
-- @column baseline_step      BIGINT  Its counterpart.
-- @column baseline_rank      BIGINT  Its counterpart.
-- @column baseline_data_name TEXT    Its counterpart.
-- @column tolerance          DOUBLE  The relative error from which an element is counted.
-- @column rounding           DOUBLE  The share of the largest element that rounding can explain.
-- @column node               TEXT    The API or module call.
-- @column baseline_node      TEXT    Its counterpart.
-- @column slot               TEXT    As in `dump_tensors`.
-- @column dtype              TEXT    As in `dump_tensors`.
-- @column shape              TEXT    As in `dump_tensors`.
-- @column is_reliable        BOOLEAN False for a buffer that is yet to be filled.
-- @optional-baseline
WITH
here AS (
  SELECT t.*, c.baseline_step, c.baseline_rank, c.baseline_position, c.baseline_node
  FROM _dump_counterparts c JOIN dump_tensors t ON t.step = c.step AND t.rank = c.rank AND t.position = c.position
  WHERE t.data_name IS NOT NULL AND NOT c.moved AND t.rank IN (SELECT rank FROM _dump_sides WHERE has_tensors AND rank IS NOT NULL)
),
there AS (
  SELECT * FROM baseline.dump_tensors
  WHERE data_name IS NOT NULL AND rank IN (SELECT baseline_rank FROM _dump_sides WHERE has_tensors AND baseline_rank IS NOT NULL)
)
SELECT
  a.step, a.rank, a.position, a.side, a.ordinal, a.data_name, a.baseline_step, a.baseline_rank, b.data_name AS baseline_data_name,
  coalesce($tolerance, $element_tolerance) AS tolerance,
  $origin_score * $peak_slack * CASE
    WHEN concat(a.dtype, b.dtype) ILIKE '%bfloat16%' THEN $step_bfloat16 WHEN concat(a.dtype, b.dtype) ILIKE '%float16%' THEN $step_float16
    ELSE $step_float32
  END AS rounding,
  a.node, a.baseline_node, a.slot, a.dtype, a.shape, 'unreliable' NOT IN (a.content, b.content) AS is_reliable
FROM here a JOIN there b
  ON b.step = a.baseline_step AND b.rank = a.baseline_rank AND b.position = a.baseline_position AND b.side = a.side
  AND CASE b.side WHEN 'gradient' THEN b.slot ELSE CAST(b.ordinal AS TEXT) END = CASE a.side WHEN 'gradient' THEN a.slot ELSE CAST(a.ordinal AS TEXT) END
