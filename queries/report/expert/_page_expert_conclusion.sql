-- The default policy against the uniform split.
--
-- @columns text TEXT
SELECT say('dispatch.conclusion', cross => b.cross_node_percent, uniform_cross => u.cross_node_percent,
  imbalance => CAST(b.imbalance_mean AS DECIMAL(9,3)), uniform_imbalance => CAST(u.imbalance_mean AS DECIMAL(9,3))) AS text
FROM _page_expert_policies b CROSS JOIN _page_expert_policies u
WHERE b.policy = 'balanced-local' AND u.policy = 'uniform'
