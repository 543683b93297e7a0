-- Each source's weight and tokens on each replica that it uses.
--
-- @param  policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded,sglang,sglang-dynamic,vllm-ascend) = 'balanced-local'  How tokens are split over an expert's replicas.
-- @param  slack  DOUBLE  = 0      How far `balanced-local` may exceed the uniform split's largest load; 0.01 is 1%.
-- @param  static BOOLEAN = false  Round to one slot for each source and expert.
-- @inline
-- @columns layer BIGINT, source_gpu BIGINT, logical_expert BIGINT, physical_expert BIGINT, gpu BIGINT, tier TEXT, weight DOUBLE,
--   tokens DOUBLE
WITH routes AS (SELECT layer, unnest(plan) AS r FROM _expert_plans(policy => $policy, slack => $slack, static => $static)),
picks AS (
  SELECT layer, unnest(picked['sources']) AS source_gpu, logical_expert, physical_expert, gpu, gpus_per_node, tokens_per_source
  FROM _expert_engine_picks(policy => $policy)
)
SELECT
  layer, r['source_gpu'] AS source_gpu, r['logical_expert'] AS logical_expert, r['physical_expert'] AS physical_expert,
  r['gpu'] AS gpu, r['tier'] AS tier, r['weight'] AS weight, r['tokens'] AS tokens
FROM routes
UNION ALL
SELECT
  layer, source_gpu, logical_expert, physical_expert, gpu,
  CASE WHEN source_gpu = gpu THEN 'same_gpu' WHEN source_gpu / gpus_per_node = gpu / gpus_per_node THEN 'same_node' ELSE 'cross_node' END AS tier,
  1.0 AS weight, tokens_per_source AS tokens
FROM picks
