-- The GPUs that are most overloaded in some layer under a dispatch policy, each with the expert that loads it most.
-- A hot expert with one replica is beyond any policy: it needs another replica, or lighter neighbours.
--
-- @param  top    BIGINT  = 20     How many rows.
-- @param  policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded,sglang,sglang-dynamic,vllm-ascend) = 'balanced-local'  How tokens are split over an expert's replicas.
-- @param  slack  DOUBLE  = 0      How far `balanced-local` may exceed the uniform split's largest load; 0.01 is 1%.
-- @param  static BOOLEAN = false  Round to one slot for each source and expert.
-- @column layer          BIGINT  Row of the placement.
-- @column gpu            BIGINT  The GPU.
-- @column node           BIGINT  Its node.
-- @column tokens         DOUBLE  What it receives in that layer.
-- @column imbalance      DOUBLE  That over the layer's mean GPU load.
-- @column logical_expert BIGINT  The expert that gets most of it.
-- @column expert_share   DOUBLE  That expert's share of the GPU's tokens, from 0 to 1.
-- @column replicas       BIGINT  The expert's slots on all GPUs.
-- @notes _expert_notes
WITH hosted AS (
  SELECT
    layer, gpu, logical_expert, sum(tokens) AS expert_tokens,
    sum(count(*)) OVER (PARTITION BY layer, logical_expert) AS replicas
  FROM _expert_slot_loads(policy => $policy, slack => $slack, static => $static)
  GROUP BY layer, gpu, logical_expert
),
ranked AS (
  SELECT
    *,
    CAST(sum(expert_tokens) OVER (PARTITION BY layer, gpu) AS DOUBLE) AS gpu_tokens,
    CAST(sum(expert_tokens) OVER (PARTITION BY layer) AS DOUBLE) AS layer_tokens,
    row_number() OVER (PARTITION BY layer, gpu ORDER BY expert_tokens DESC, logical_expert) AS place
  FROM hosted
)
SELECT
  layer, gpu, gpu / gpus_per_node AS node, round(gpu_tokens, 6) AS tokens,
  round(gpu_tokens * gpus / layer_tokens, 9) AS imbalance,
  logical_expert, round(CAST(expert_tokens AS DOUBLE) / gpu_tokens, 9) AS expert_share, replicas
FROM _expert_cluster CROSS JOIN ranked
WHERE place = 1 AND gpu_tokens > 0
ORDER BY imbalance DESC, layer, gpu
LIMIT $top
