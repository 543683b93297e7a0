-- The figures of the old placement, each new one and the lower bounds, under each load.
--
-- @param  curve BOOLEAN = false  Also plan within a range of limits on moves, and afresh.
-- @columns placement TEXT, max_moves BIGINT, load TEXT, role TEXT, moves BIGINT, cross_node DOUBLE, imbalance_mean DOUBLE,
--   imbalance_worst DOUBLE, remote_nodes DOUBLE, layers DOUBLE[]
WITH planned AS (
  SELECT max_moves, layer, logical_expert, array_agg(slot) AS held_in, sum(CAST(logical_expert <> old_expert AS BIGINT)) AS moves
  FROM _expert_plan_slots(curve => $curve) GROUP BY max_moves, layer, logical_expert
),
placed AS (
  SELECT 'new' AS placement, max_moves AS within, moves, load, role, t.layer, t.logical_expert, tokens, held_in
  FROM planned AS p JOIN _expert_plan_tokens AS t ON t.layer = p.layer AND t.logical_expert = p.logical_expert
  UNION ALL
  SELECT
    placement, NULL AS within, CASE WHEN placement = 'old' THEN 0 END AS moves, load, role, layer, logical_expert, tokens,
    CASE WHEN placement = 'old' THEN old_slots END AS held_in
  FROM (VALUES ('old'), ('bound')) AS t(placement) CROSS JOIN _expert_plan_tokens
  WHERE placement = 'bound' OR old_slots IS NOT NULL
),
scored AS (
  SELECT
    placement, within, load, role, sum(moves) AS moves,
    score_placement(engine, tensor_parallel, gpus, gpus_per_node, slots, top_k, groups, top_groups, layer, logical_expert, tokens, held_in)[1] AS f
  FROM _expert_plan_setup CROSS JOIN placed
  GROUP BY placement, within, load, role
)
SELECT
  placement, within AS max_moves, load, role, moves, round(f['cross_node'], 9) AS cross_node, round(f['imbalance_mean'], 9) AS imbalance_mean,
  round(f['imbalance_worst'], 9) AS imbalance_worst, round(f['remote_nodes'], 3) AS remote_nodes, f['layers'] AS layers
FROM scored
