-- Each slot of the plan within each limit on moves. `max_moves` is NULL for the plan made afresh.
--
-- @param  curve BOOLEAN = false  Also plan within a range of limits on moves, and afresh.
-- @columns max_moves BIGINT, layer BIGINT, slot BIGINT, gpu BIGINT, logical_expert BIGINT, old_expert BIGINT
WITH planned AS (
  SELECT l.max_moves, l.layer, unnest(range(slots)) AS slot, unnest(l.experts) AS logical_expert, slots / gpus AS size
  FROM _expert_plan_setup CROSS JOIN _expert_plan_layers(curve => $curve) AS l
)
SELECT p.max_moves, p.layer, p.slot, p.slot / p.size AS gpu, p.logical_expert, o.logical_expert AS old_expert
FROM planned AS p LEFT JOIN _expert_plan_old AS o ON o.layer = p.layer AND o.slot = p.slot
