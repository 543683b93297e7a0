-- One row of what a plan is made for, or an error if none can be made. `shift` takes a layer of the input to its row in the engine's file.
--
-- @param  for TEXT(sglang,vllm-ascend) = 'sglang'  The engine, whose own pick of replicas the plan is made for.
-- @param  max_imbalance DOUBLE = 1.01  The bound on each layer's largest GPU load over its mean.
-- @param  max_moves BIGINT = NULL  Change at most this many slots of the placement in `--from`, over all layers; by default, plan afresh.
-- @param  objective TEXT(cross-node,remote-nodes) = 'cross-node'  The traffic to minimise. `remote-nodes` is for a transport that sends a token to a node once, and needs `--top-k`.
-- @param  top_k BIGINT = NULL  The experts that a token chooses. With it, the remote nodes that a token reaches are reported.
-- @param  groups BIGINT = 1  The groups of experts in group-limited routing.
-- @param  top_groups BIGINT = NULL  The groups that a token chooses; by default, half of them.
-- @param  tensor_parallel BIGINT = 1  vllm-ascend's tensor parallel size, on which its pick depends.
-- @param  dense_layers BIGINT = NULL  The model's first layers that have no experts; by default, the load's leading empty rows, or 3 for 58 layers of 256 experts.
-- @columns engine TEXT, tensor_parallel BIGINT, max_imbalance DOUBLE, max_moves BIGINT, objective TEXT, top_k BIGINT, groups BIGINT,
--   top_groups BIGINT, layers BIGINT, experts BIGINT, gpus BIGINT, gpus_per_node BIGINT, slots BIGINT, has_old BOOLEAN,
--   fewest_moves BIGINT, dense_layers BIGINT, shift BIGINT
WITH loads AS (
  SELECT load, max(tokens) AS most, min(layer) FILTER (WHERE tokens > 0) AS first_layer FROM _expert_plan_loads GROUP BY load
),
counted AS (SELECT count(*) AS loads, min(load) FILTER (WHERE most = 0) AS idle, min(first_layer) AS empty_rows FROM loads),
cards AS (
  SELECT
    count(*) AS size, count(*) - count(DISTINCT logical_expert) AS repeats, min(logical_expert) AS lowest, max(logical_expert) AS highest,
    layer
  FROM expert_placement GROUP BY layer, gpu
),
placed AS (SELECT count(*) AS cards, min(size) AS smallest, max(size) AS largest, min(lowest) AS lowest, max(highest) AS highest FROM cards),
held AS (SELECT count(*) AS held FROM (SELECT DISTINCT layer, logical_expert FROM expert_placement)),
given AS (
  SELECT
    load, layers, experts, gpus, gpus_per_node, coalesce(largest * gpus, slots, experts) AS slots, cards > 0 AS has_old, empty_rows,
    -- Ascend files leave out the dense layers of DeepSeek-V3.
    coalesce($dense_layers, CASE WHEN (layers, experts, empty_rows) = (58, 256, 0) THEN 3 ELSE empty_rows END) AS dense_layers,
    CASE
      WHEN load IS NULL THEN say('plan.needs_load')
      WHEN loads = 0 THEN say('plan.load_damaged', load)
      WHEN idle IS NOT NULL THEN say('plan.no_tokens', load => idle)
      WHEN gpus IS NULL THEN say('plan.needs_gpus')
      WHEN cards = 0 AND $max_moves IS NOT NULL THEN say('plan.needs_old')
      WHEN cards > 0 AND (smallest < largest OR cards < layers * gpus) THEN say('plan.old_uneven')
      WHEN cards > 0 AND (lowest < 0 OR highest >= experts OR held < layers * experts) THEN say('plan.old_unsound', experts)
      WHEN $objective = 'remote-nodes' AND $top_k IS NULL THEN say('plan.needs_top_k')
      WHEN $dense_layers NOT BETWEEN 0 AND layers THEN say('plan.bad_dense_layers', dense_layers => $dense_layers, layers)
    END AS fault
  FROM expert_setup CROSS JOIN counted CROSS JOIN placed CROSS JOIN held
),
shifted AS (
  SELECT *, CASE $for WHEN 'sglang' THEN greatest(dense_layers - empty_rows, 0) ELSE -least(dense_layers, empty_rows) END AS shift FROM given
),
repairs AS (SELECT coalesce(sum(repeats), 0) AS fewest_moves FROM cards CROSS JOIN shifted WHERE layer + shift >= 0)
SELECT
  $for AS engine, $tensor_parallel AS tensor_parallel, $max_imbalance AS max_imbalance, $max_moves AS max_moves, $objective AS objective,
  $top_k AS top_k, $groups AS groups, coalesce($top_groups, ($groups + 1) / 2) AS top_groups,
  layers + shift AS layers, experts, gpus, gpus_per_node, slots, has_old, fewest_moves, dense_layers, shift
FROM shifted CROSS JOIN repairs
WHERE fail_with(coalesce(fault, CASE
  WHEN slots < experts THEN say('expert.too_few_slots', slots, experts)
  WHEN slots % gpus <> 0 THEN say('plan.slots_indivisible', slots, gpus, enough => (slots / gpus + 1) * gpus)
  WHEN slots > experts * gpus THEN say('plan.too_many_slots', slots, gpus, experts)
  WHEN $max_moves < fewest_moves THEN say('plan.too_few_moves', max_moves => $max_moves, fewest_moves)
END))
