-- Each layer of the plan within each limit on moves. `max_moves` is NULL for the plan made afresh.
--
-- @param  curve BOOLEAN = false  Also plan within a range of limits on moves, and afresh.
-- @columns max_moves BIGINT, layer BIGINT, experts BIGINT[]
WITH limits AS (
  SELECT DISTINCT CASE WHEN percent = 0 THEN max_moves WHEN percent < 100 THEN greatest(layers * slots * percent / 100, fewest_moves) END AS moves
  FROM _expert_plan_setup CROSS JOIN (VALUES (0), (1), (2), (5), (10), (25), (100)) AS t(percent)
  WHERE percent = 0 OR $curve AND has_old
),
numbered AS (SELECT *, CAST(dense_rank() OVER (ORDER BY load) AS BIGINT) - 1 AS number FROM _expert_plan_tokens WHERE role = 'plan'),
plans AS (
  SELECT plan_placement(
    engine, tensor_parallel, gpus, gpus_per_node, slots, CASE WHEN objective = 'remote-nodes' THEN top_k END, groups, top_groups,
    max_imbalance, $imbalance_price, limits, number, layer, logical_expert, tokens, old_slots) AS plan
  FROM _expert_plan_setup CROSS JOIN (SELECT array_agg(moves) AS limits FROM limits) CROSS JOIN numbered
),
layers AS (SELECT unnest(plan) AS l FROM plans)
SELECT l['max_moves'] AS max_moves, l['layer'] AS layer, l['experts'] AS experts FROM layers
