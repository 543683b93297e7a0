-- Where each NaN or infinity began.
--
-- @finding
-- @columns step BIGINT, rank BIGINT, node TEXT, module TEXT, value TEXT, cause TEXT, source TEXT, occurrences BIGINT,
--   ranks_reached BIGINT[], spread TEXT, stack TEXT[]
SELECT * EXCEPT (turn) FROM _nan_rows ORDER BY step, cause = 'peer not dumped', cardinality(ranks_reached) DESC, rank, node
