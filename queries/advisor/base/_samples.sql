-- The ranks that are looked into.
--
-- @columns rank BIGINT
SELECT * FROM _rank_budgets WHERE rank IN (SELECT DISTINCT sample FROM _stand_ins)
