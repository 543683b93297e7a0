-- How local and how balanced each dispatch policy is on this placement and load.
-- Shares are of all tokens of all layers. Imbalance is a layer's largest GPU load over its mean; layers without load are skipped.
--
-- @param  policy TEXT(uniform,nearest,tier-even,balanced-local,least-loaded,sglang,sglang-dynamic,vllm-ascend) = NULL  Only this policy; by default, all.
-- @param  slack  DOUBLE  = 0      How far `balanced-local` may exceed the uniform split's largest load; 0.01 is 1%.
-- @param  static BOOLEAN = false  Round to one slot for each source and expert.
-- @column policy          TEXT    `uniform`, `nearest`, `tier-even`, `balanced-local`, `least-loaded`, or an engine's own pick: `sglang`, `sglang-dynamic` or `vllm-ascend`.
-- @column same_gpu        DOUBLE  Share of tokens that stay on their GPU, from 0 to 1.
-- @column same_node       DOUBLE  Share that go to another GPU of their node.
-- @column cross_node      DOUBLE  Share that leave their node.
-- @column imbalance_mean  DOUBLE  Mean over layers; 1 is perfect balance.
-- @column imbalance_worst DOUBLE  That of the worst layer.
-- @notes _expert_notes
WITH gpus AS (
  SELECT
    place, policy, layer,
    sum(same_gpu) AS same_gpu, sum(same_node) AS same_node, sum(cross_node) AS cross_node, sum(tokens) AS tokens
  FROM _expert_slot_loads(policy => $policy, slack => $slack, static => $static)
  GROUP BY place, policy, layer, gpu
),
layers AS (
  SELECT
    place, policy, sum(same_gpu) AS same_gpu, sum(same_node) AS same_node, sum(cross_node) AS cross_node, sum(tokens) AS tokens,
    CAST(CAST(max(tokens) AS DOUBLE) * max(gpus) / nullif(CAST(sum(tokens) AS DOUBLE), 0) AS DECIMAL(38, 12)) AS imbalance
  FROM _expert_cluster CROSS JOIN gpus
  GROUP BY place, policy, layer
)
SELECT
  policy,
  round(CAST(sum(same_gpu) AS DOUBLE) / CAST(sum(tokens) AS DOUBLE), 9) AS same_gpu,
  round(CAST(sum(same_node) AS DOUBLE) / CAST(sum(tokens) AS DOUBLE), 9) AS same_node,
  round(CAST(sum(cross_node) AS DOUBLE) / CAST(sum(tokens) AS DOUBLE), 9) AS cross_node,
  round(CAST(sum(imbalance) AS DOUBLE) / count(imbalance), 9) AS imbalance_mean,
  round(CAST(max(imbalance) AS DOUBLE), 9) AS imbalance_worst
FROM layers
GROUP BY place, policy
ORDER BY place
