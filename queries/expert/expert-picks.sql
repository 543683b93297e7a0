-- The slot that `pick_expert` gives each GPU for each expert: the nearest replica, else a fair, seeded one.
-- It ignores the load. `expert-policies` shows what that costs, in its row `nearest`.
--
-- @param  seed BIGINT = 42  Chooses the fallback's order.
-- @column layer           BIGINT  Row of the placement.
-- @column source_gpu      BIGINT  The GPU that sends.
-- @column logical_expert  BIGINT  The expert that the router chose.
-- @column physical_expert BIGINT  The slot that it picks.
-- @column tier            TEXT    `same_gpu`, `same_node`, or `cross_node` for the fallback.
-- @inline
WITH sources AS (SELECT unnest(range(gpus)) AS source_gpu, gpus_per_node FROM _expert_cluster),
picks AS (
  SELECT layer, source_gpu, logical_expert, pick_expert(source_gpu, slots, gpus, gpus_per_node, $seed, layer) AS pick
  FROM sources CROSS JOIN expert_replicas
)
SELECT layer, source_gpu, logical_expert, pick['physical_expert'] AS physical_expert, pick['tier'] AS tier
FROM picks
ORDER BY layer, source_gpu, logical_expert
