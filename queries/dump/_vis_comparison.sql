-- What `ascq export vis` shows of a comparison.
--
-- @notes _dump_compare_notes
-- @columns step BIGINT, rank BIGINT, node TEXT, baseline_step BIGINT, baseline_rank BIGINT, baseline_node TEXT, precision_index DOUBLE,
--   mode TEXT
SELECT step, rank, node, baseline_step, baseline_rank, baseline_node, precision_index, mode
FROM _dump_compared
ORDER BY step, rank, position
