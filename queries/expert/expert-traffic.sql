-- Tokens sent from each node to each node, and from each GPU to each GPU, under a dispatch policy.
-- They are summed over layers. Pairs with no traffic have no row.
--
-- @param  level  TEXT(node,gpu,both) = 'both'  Which pairs to list.
-- @param  policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded,sglang,sglang-dynamic,vllm-ascend) = 'balanced-local'  How tokens are split over an expert's replicas.
-- @param  slack  DOUBLE  = 0      How far `balanced-local` may exceed the uniform split's largest load; 0.01 is 1%.
-- @param  static BOOLEAN = false  Round to one slot for each source and expert.
-- @column level  TEXT    `node` or `gpu`: what `source` and `target` number. Nodes come first.
-- @column source BIGINT  The node or GPU that sends.
-- @column target BIGINT  The node or GPU that receives.
-- @column tier   TEXT    `same_gpu`, `same_node` or `cross_node`. A node's traffic to itself is all `same_node`.
-- @column tokens DOUBLE  A token counts once for each expert that it chose.
-- @column share  DOUBLE  Of all tokens, from 0 to 1. The shares of one level sum to 1.
-- @notes _expert_notes
WITH gpu_pairs AS (
  SELECT source_gpu, gpu, sum(CAST(tokens AS DECIMAL(38, 12))) AS tokens
  FROM _expert_routes(policy => $policy, slack => $slack, static => $static)
  WHERE tokens > 0
  GROUP BY source_gpu, gpu
),
levels AS (
  SELECT level, gpus_per_node, CASE level WHEN 'node' THEN gpus_per_node ELSE 1 END AS width
  FROM _expert_cluster CROSS JOIN (VALUES ('node'), ('gpu')) AS t(level)
  WHERE $level IN (level, 'both')
),
pairs AS (
  SELECT
    level, source_gpu / width AS source, gpu / width AS target,
    bool_or(source_gpu / gpus_per_node <> gpu / gpus_per_node) AS crosses, sum(tokens) AS tokens
  FROM levels CROSS JOIN gpu_pairs
  GROUP BY level, source_gpu / width, gpu / width
)
SELECT
  level, source, target,
  CASE WHEN crosses THEN 'cross_node' WHEN level = 'gpu' AND source = target THEN 'same_gpu' ELSE 'same_node' END AS tier,
  round(CAST(tokens AS DOUBLE), 6) AS tokens,
  round(CAST(tokens AS DOUBLE) / CAST(sum(tokens) OVER (PARTITION BY level) AS DOUBLE), 12) AS share
FROM pairs
ORDER BY level DESC, source, target
