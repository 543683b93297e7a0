-- Each node with the verdict of its comparison.
--
-- @by-rank
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, parent TEXT, source TEXT, mode TEXT, why_unpaired TEXT,
--   baseline_step BIGINT, baseline_rank BIGINT, baseline_node TEXT, input_error DOUBLE, output_error DOUBLE, status TEXT,
--   precision_index DOUBLE
WITH
per_node AS (
  SELECT
    step, rank, position, max(input_error) AS input_error, max(output_error) AS output_error, max(relative_error) AS relative_error,
    bool_or(any_bit_differs) AS any_bit_differs, bool_or(layout_differs) AS layout_differs, bool_or(shape_differs) AS shape_differs,
    max(CASE WHEN rounding_step > dtype_step THEN $peak_slack * rounding_step END) AS subnormal_rounding
  FROM _dump_differences GROUP BY step, rank, position
),
judged AS (
  SELECT
    c.*, m.mode, coalesce(m.given_tolerance, greatest(m.tolerance, d.subnormal_rounding)) AS tolerance,
    d.input_error, d.output_error, d.relative_error, d.any_bit_differs,
    CASE
      WHEN c.baseline_node IS NULL THEN say('drift.no_such_node')
      WHEN c.moved THEN say('drift.moved')
      WHEN c.pairing = 'exact' AND d.layout_differs OR c.pairing IN ('fuzzy', 'ported') AND d.shape_differs THEN say('drift.other_layout')
    END AS why_unpaired
  FROM _dump_mode m
  CROSS JOIN _dump_counterparts c
  LEFT JOIN per_node d ON d.step = c.step AND d.rank = c.rank AND d.position = c.position
)
SELECT
  step, rank, position, node, parent, source, mode, why_unpaired, baseline_step, baseline_rank,
  CASE WHEN why_unpaired IS NULL THEN baseline_node END AS baseline_node,
  CASE WHEN why_unpaired IS NULL THEN input_error END AS input_error,
  CASE WHEN why_unpaired IS NULL THEN output_error END AS output_error,
  CASE
    WHEN why_unpaired IS NOT NULL THEN 'unpaired'
    WHEN greatest(input_error, output_error) > tolerance THEN 'differs'
    WHEN greatest(input_error, output_error) > 0 THEN 'close'
    ELSE 'equal'
  END AS status,
  CASE
    WHEN why_unpaired IS NOT NULL THEN NULL
    WHEN mode = 'md5' THEN CAST(any_bit_differs IS NOT TRUE AS DOUBLE)
    ELSE coalesce(relative_error, 0)
  END AS precision_index
FROM judged
