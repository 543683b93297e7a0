-- How far a layer's busiest GPU is above the mean load, under each policy.
--
-- @columns policy TEXT, mean_layer_percent DOUBLE, worst_layer_percent DOUBLE
SELECT policy, round(100 * (imbalance_mean - 1), 2) AS mean_layer_percent, round(100 * (imbalance_worst - 1), 2) AS worst_layer_percent
FROM expert_policies(policy => NULL)
ORDER BY cross_node DESC, policy
