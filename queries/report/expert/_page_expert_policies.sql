-- Every policy, whichever one the other figures show, from the least local to the most.
--
-- @columns policy TEXT, same_gpu_percent DOUBLE, same_node_percent DOUBLE, cross_node_percent DOUBLE, imbalance_mean DOUBLE,
--   imbalance_worst DOUBLE
SELECT policy, round(100 * same_gpu, 1) AS same_gpu_percent, round(100 * same_node, 1) AS same_node_percent,
  round(100 * cross_node, 1) AS cross_node_percent, round(imbalance_mean, 3) AS imbalance_mean, round(imbalance_worst, 3) AS imbalance_worst
FROM expert_policies(policy => NULL)
ORDER BY cross_node DESC, policy
