-- The sources that pick each slot, under each policy that is an engine's own table.
--
-- @param  policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded,sglang,sglang-dynamic,vllm-ascend) = NULL  How tokens are split over an expert's replicas.
-- @param  tensor_parallel BIGINT = 1  vllm-ascend's tensor parallel size, on which its pick depends.
-- @columns place BIGINT, policy TEXT, layer BIGINT, physical_expert BIGINT, gpu BIGINT, logical_expert BIGINT, gpus_per_node BIGINT,
--   tokens_per_source DOUBLE, has_load BOOLEAN, picked STRUCT
WITH engines AS (SELECT * FROM (VALUES (6, 'sglang'), (8, 'vllm-ascend')) AS t(place, policy) WHERE policy = coalesce($policy, policy))
SELECT
  place, policy, layer, physical_expert, gpu, logical_expert, gpus_per_node, tokens / gpus AS tokens_per_source,
  max(tokens) OVER (PARTITION BY policy, layer) > 0 AS has_load,
  engine_picks(policy, $tensor_parallel, gpus, gpus_per_node, layer, physical_expert, gpu, logical_expert) OVER (PARTITION BY policy) AS picked
FROM engines CROSS JOIN _expert_slots
