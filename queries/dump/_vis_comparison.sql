-- What `ascq export vis` shows of a comparison. `grade` is the index of msprobe 26: 0 pass, 0.5 warning, 1 error.
--
-- @notes _dump_compare_notes
-- @columns step BIGINT, rank BIGINT, node TEXT, baseline_step BIGINT, baseline_rank BIGINT, baseline_node TEXT, precision_index DOUBLE,
--   mode TEXT, grade DOUBLE
SELECT
  c.step, c.rank, c.node, c.baseline_step, c.baseline_rank, c.baseline_node, c.precision_index, c.mode,
  CASE WHEN o.position IS NOT NULL THEN 1 WHEN c.status = 'differs' THEN CAST(1 AS DOUBLE) / 2 ELSE 0 END AS grade
FROM (SELECT DISTINCT step, rank, position FROM _drift_origins WHERE cause <> 'peer not dumped') o
RIGHT JOIN _dump_compared c ON c.step = o.step AND c.rank = o.rank AND c.position = o.position
ORDER BY c.step, c.rank, c.position
