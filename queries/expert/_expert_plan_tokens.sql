-- Each load in the rows of the engine's file, with the slots that hold each expert now.
--
-- @columns load TEXT, role TEXT, layer BIGINT, logical_expert BIGINT, tokens DOUBLE, old_slots BIGINT[]
WITH tokens AS (
  SELECT load, role, layer + shift AS layer, logical_expert, tokens
  FROM _expert_plan_setup CROSS JOIN _expert_plan_loads WHERE layer + shift >= 0
  UNION ALL
  SELECT load, role, unnest(range(shift)) AS layer, logical_expert, 0.0 AS tokens
  FROM _expert_plan_setup CROSS JOIN _expert_plan_loads WHERE shift > 0 AND layer = 0
),
old AS (SELECT layer, logical_expert, array_agg(slot) AS old_slots FROM _expert_plan_old GROUP BY layer, logical_expert)
SELECT t.load, t.role, t.layer, t.logical_expert, t.tokens, o.old_slots
FROM tokens AS t LEFT JOIN old AS o ON o.layer = t.layer AND o.logical_expert = t.logical_expert
