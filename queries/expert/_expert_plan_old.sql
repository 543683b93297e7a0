-- The running placement, in the rows of the engine's file. Rows added for dense layers have the trivial layout.
--
-- @columns layer BIGINT, slot BIGINT, logical_expert BIGINT
WITH added_layers AS (SELECT unnest(range(shift)) AS layer, slots, experts FROM _expert_plan_setup WHERE has_old AND shift > 0),
added AS (SELECT layer, unnest(range(slots)) AS slot, experts FROM added_layers)
SELECT layer + shift AS layer, physical_expert AS slot, logical_expert
FROM _expert_plan_setup CROSS JOIN expert_placement WHERE layer + shift >= 0
UNION ALL
SELECT layer, slot, slot % experts AS logical_expert FROM added
