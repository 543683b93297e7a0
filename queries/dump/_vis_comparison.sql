-- What `ascq export vis` shows of a comparison.
--
-- @notes _dump_compare_notes
SELECT step, rank, node, baseline_step, baseline_rank, baseline_node, precision_index, mode
FROM _dump_compared
ORDER BY step, rank, position
