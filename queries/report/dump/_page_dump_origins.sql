-- Where each NaN or infinity began.
--
-- @finding
SELECT * FROM nan_origin ORDER BY step, cardinality(ranks_reached) DESC, rank, node
