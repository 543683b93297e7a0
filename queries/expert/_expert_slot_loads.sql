-- The tokens that each slot receives, under one policy or all. Layers without load are left out.
--
-- Tokens are decimals here, because a sum of decimals does not depend on the order of its rows.
--
-- @param  policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded,sglang,sglang-dynamic,vllm-ascend) = NULL  How tokens are split over an expert's replicas.
-- @param  slack  DOUBLE  = 0      How far `balanced-local` may exceed the uniform split's largest load; 0.01 is 1%.
-- @param  static BOOLEAN = false  Round to one slot for each source and expert.
-- @columns place BIGINT, policy TEXT, layer BIGINT, gpu BIGINT, logical_expert BIGINT, same_gpu DECIMAL,
--   same_node DECIMAL, cross_node DECIMAL, tokens DECIMAL
WITH policies AS (
  SELECT *
  FROM (VALUES (1, 'uniform'), (2, 'nearest'), (3, 'tier-even'), (4, 'balanced-local'), (5, 'least-loaded'), (7, 'sglang-dynamic')) AS t(place, policy)
  WHERE policy = coalesce($policy, policy)
),
plans AS (
  SELECT place, policy, layer, plan_slot_loads(policy, $slack, $static, gpus, gpus_per_node, physical_expert, gpu, logical_expert, tokens) AS plan
  FROM policies CROSS JOIN _expert_slots
  GROUP BY place, policy, layer HAVING max(tokens) > 0
),
slots AS (SELECT place, policy, layer, unnest(plan) AS s FROM plans),
received AS (
  SELECT
    place, policy, layer, s['gpu'] AS gpu, s['logical_expert'] AS logical_expert,
    s['same_gpu_tokens'] AS same_gpu, s['same_node_tokens'] AS same_node, s['cross_node_tokens'] AS cross_node
  FROM slots
  UNION ALL
  SELECT
    place, policy, layer, gpu, logical_expert, picked['same_gpu'] * tokens_per_source AS same_gpu,
    picked['same_node'] * tokens_per_source AS same_node, picked['cross_node'] * tokens_per_source AS cross_node
  FROM _expert_engine_picks(policy => $policy) WHERE has_load
)
SELECT
  place, policy, layer, gpu, logical_expert,
  CAST(same_gpu AS DECIMAL(38, 12)) AS same_gpu,
  CAST(same_node AS DECIMAL(38, 12)) AS same_node,
  CAST(cross_node AS DECIMAL(38, 12)) AS cross_node,
  CAST(same_gpu + same_node + cross_node AS DECIMAL(38, 12)) AS tokens
FROM received
