-- The default policy against the uniform split.
SELECT fill(localized($lang,
  'Under `balanced-local`, {1}% of tokens leave their node, against {2}% under `uniform`. A layer''s busiest GPU has {3} times the mean load, against {4}.',
  '采用 `balanced-local` 时 {1}% 的 token 跨节点，`uniform` 为 {2}%；各层最忙 GPU 的负载平均是均值的 {3} 倍，`uniform` 为 {4} 倍。'),
  b.cross_node_percent, u.cross_node_percent, round(b.imbalance_mean, 2), round(u.imbalance_mean, 2)) AS text
FROM _page_expert_policies b CROSS JOIN _page_expert_policies u
WHERE b.policy = 'balanced-local' AND u.policy = 'uniform'
