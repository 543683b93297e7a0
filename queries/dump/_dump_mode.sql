-- How the two runs are compared, as one row.
--
-- @param tolerance DOUBLE = NULL  Errors up to this are rounding. Default: 0 in md5 mode; otherwise 2e-5, or 2e-3 if the runs use float16,
--   or 1e-2 if they use bfloat16.
-- @columns mode TEXT, tolerance DOUBLE
SELECT
  CASE WHEN d.has_checksums THEN 'md5' WHEN s.has_tensors THEN 'statistics of a tensor dump' ELSE 'statistics' END AS mode,
  coalesce($tolerance, CASE WHEN d.has_checksums THEN 0 ELSE d.rounding END, 0) AS tolerance
FROM (SELECT bool_or(has_checksums) AS has_checksums, max(rounding) AS rounding FROM _dump_differences) d
CROSS JOIN (SELECT bool_or(has_tensors) AS has_tensors, count(*) AS dumps, count(rank + baseline_rank) AS shared FROM _dump_sides) s
CROSS JOIN (SELECT count(baseline_node) AS paired FROM _dump_counterparts) c
-- An empty comparison would read as two equal runs.
WHERE fail_with(CASE
  WHEN s.dumps = 0 THEN NULL
  WHEN s.shared = 0 THEN say('drift.nothing_shared')
  WHEN c.paired = 0 THEN say('drift.nothing_paired')
END)
