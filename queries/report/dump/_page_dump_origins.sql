-- Where each NaN or infinity began.
--
-- @finding
SELECT * FROM nan_origin ORDER BY step, cause = 'peer not dumped', cardinality(ranks_reached) DESC, rank, node
