-- The default policy against the uniform split.
--
-- @columns text TEXT
SELECT say('dispatch.conclusion', cross => b.cross_node_percent, uniform_cross => u.cross_node_percent,
  imbalance => round(b.imbalance_mean, 2), uniform_imbalance => round(u.imbalance_mean, 2)) AS text
FROM _page_expert_policies b CROSS JOIN _page_expert_policies u
WHERE b.policy = 'balanced-local' AND u.policy = 'uniform'
