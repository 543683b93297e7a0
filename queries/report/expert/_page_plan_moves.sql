-- The mean imbalance after each number of moves, for each load.
--
-- @columns band TEXT, joined BIGINT, moves BIGINT, imbalance_mean DOUBLE, cross_node_percent DOUBLE, role TEXT
SELECT DISTINCT load AS band, 1 AS joined, moves, round(imbalance_mean, 4) AS imbalance_mean, round(100 * cross_node, 1) AS cross_node_percent, role
FROM expert_plan_tradeoff
ORDER BY role DESC, band, moves, imbalance_mean DESC, cross_node_percent
