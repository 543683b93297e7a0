-- Where each rank's step goes, averaged over its steps.
--
-- @column rank BIGINT Global rank.
SELECT rank FROM step_trace GROUP BY rank ORDER BY rank
