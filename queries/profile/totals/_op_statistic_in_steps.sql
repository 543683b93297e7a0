-- What `op_statistic` stands for when only some steps are read.
--
-- @inline
-- @columns rank BIGINT, op_type TEXT, core_type TEXT, count BIGINT, total_us DOUBLE, min_us DOUBLE, avg_us DOUBLE, max_us DOUBLE
SELECT * EXCLUDE (share) FROM _op_totals
WHERE fail_with(say(CASE WHEN share IS NULL OR share NOT IN (0, 1) THEN 'totals.not_by_step' END, rank,
  "table" => 'op_statistic', records => say('totals.kernels')))
