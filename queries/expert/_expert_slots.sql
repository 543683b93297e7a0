-- Each slot with all that the planner needs. `tokens` are those of its expert, and 1 for every expert if there is no load.
--
-- @columns layer BIGINT, physical_expert BIGINT, gpu BIGINT, node BIGINT, logical_expert BIGINT, gpus BIGINT, gpus_per_node BIGINT,
--   tokens DOUBLE
SELECT
  p.layer, p.physical_expert, p.gpu, p.node, p.logical_expert, c.gpus, c.gpus_per_node,
  CASE WHEN c.even_load THEN 1.0 ELSE coalesce(l.tokens, 0.0) END AS tokens
FROM _expert_cluster AS c
CROSS JOIN expert_placement AS p
LEFT JOIN expert_load AS l ON l.layer = p.layer AND l.logical_expert = p.logical_expert
