-- Each layer's imbalance under the old placement and the new, for each load.
--
-- @columns band TEXT, joined BIGINT, layer BIGINT, imbalance DOUBLE
WITH layers AS (
  SELECT placement, load, role, unnest(range(CAST(cardinality(layers) AS BIGINT))) AS layer, unnest(layers) AS imbalance
  FROM _expert_plan_scores(curve => false) WHERE placement <> 'bound'
)
SELECT
  say(CASE placement WHEN 'old' THEN 'label.old_placement' ELSE 'label.new_placement' END, load) AS band, 1 AS joined,
  layer, round(imbalance, 3) AS imbalance
FROM layers WHERE imbalance IS NOT NULL
ORDER BY role DESC, load, placement, layer
