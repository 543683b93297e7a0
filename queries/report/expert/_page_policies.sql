-- A column for each policy.
--
-- @columns x BIGINT, x_label TEXT, policy TEXT, same_gpu_percent DOUBLE, same_node_percent DOUBLE, cross_node_percent DOUBLE,
--   imbalance_mean DOUBLE, imbalance_worst DOUBLE
SELECT CAST(row_number() OVER (ORDER BY cross_node_percent DESC, policy) AS BIGINT) AS x, policy AS x_label, *
FROM _page_expert_policies
ORDER BY x
