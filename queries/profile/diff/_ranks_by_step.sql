-- The ranks whose totals are made from their calls instead of their statistics.
--
-- @columns cause TEXT, rank BIGINT
SELECT cause, rank FROM _statistics_basis CROSS JOIN _ranks WHERE is_by_step
