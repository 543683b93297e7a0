-- How the two runs are compared, as one row. `given_tolerance` is NULL where `drift-origin` goes by each op's own rounding.
--
-- @param tolerance DOUBLE = NULL  Errors up to this are rounding. Default: 0 in md5 mode; otherwise it follows from the dtypes.
-- @columns mode TEXT, tolerance DOUBLE, given_tolerance DOUBLE
SELECT
  CASE
    WHEN d.has_elements THEN 'tensors' WHEN d.has_checksums THEN 'md5' WHEN s.has_tensors THEN 'statistics of a tensor dump' ELSE 'statistics'
  END AS mode,
  coalesce($tolerance, CASE
    WHEN d.has_checksums THEN 0 WHEN d.dtype_step >= $step_bfloat16 THEN $rounding_bfloat16
    WHEN d.dtype_step >= $step_float16 THEN $rounding_float16 ELSE $rounding_float32
  END) AS tolerance,
  coalesce($tolerance, CASE WHEN d.has_checksums THEN 0 END) AS given_tolerance
FROM (
  SELECT bool_or(has_checksums) AS has_checksums, bool_or(has_elements) AS has_elements, bool_or(has_figures) AS has_figures, max(dtype_step) AS dtype_step
  FROM _dump_differences
) d
CROSS JOIN (SELECT bool_or(has_tensors) AS has_tensors, count(*) AS dumps, count(rank + baseline_rank) AS shared FROM _dump_sides) s
CROSS JOIN (SELECT count(baseline_node) AS paired FROM _dump_counterparts WHERE NOT moved) c
CROSS JOIN (SELECT count(*) AS gaps FROM _dump_gaps) g
-- An empty comparison would read as two equal runs.
WHERE fail_with(CASE
  WHEN s.dumps + g.gaps = 0 THEN NULL
  WHEN s.shared = 0 AND g.gaps = 0 THEN say('drift.nothing_shared')
  WHEN s.shared > 0 AND c.paired = 0 THEN say('drift.nothing_paired')
  WHEN d.has_figures IS NOT TRUE THEN say('dump.cannot_tell', why => say('drift.no_figures'))
END)
