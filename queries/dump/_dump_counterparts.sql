-- Each node with its counterpart in the baseline, if it has one.
--
-- @by-rank
-- @columns step BIGINT, rank BIGINT, position BIGINT, node TEXT, kind TEXT, prefix TEXT, name TEXT, direction TEXT, call_index BIGINT,
--   parent TEXT, parent_path TEXT, source TEXT, pairing TEXT, baseline_step BIGINT, baseline_rank BIGINT,
--   baseline_position BIGINT, baseline_node TEXT, moved BOOLEAN
WITH
translated AS (
  SELECT rank, scope, map_layers(scope, path, attribute, baseline_attribute) OVER (PARTITION BY rank) AS baseline_scope
  FROM (
    SELECT DISTINCT rank, scope, NULL AS path, NULL AS attribute, NULL AS baseline_attribute FROM _dump_scopes
    UNION ALL
    SELECT rank, NULL, path, attribute, baseline_attribute FROM _dump_layer_rules
  )
),
here AS (
  SELECT
    n.*, s.baseline_step, s.baseline_rank, s.has_modules, m.pairing, k.turn,
    CASE m.pairing WHEN 'exact' THEN n.node WHEN 'mapped' THEN concat(t.baseline_scope, ' ', k.turn) ELSE k.turn END AS key
  FROM _dump_method m
  CROSS JOIN _dump_scopes n
  JOIN _dump_sides s ON s.step = n.step AND s.rank = n.rank AND s.baseline_rank IS NOT NULL
  JOIN translated t ON t.rank = n.rank AND t.scope = n.scope
  LEFT JOIN _dump_turns k ON NOT k.is_baseline AND k.step = n.step AND k.rank = n.rank AND k.position = n.position
),
there AS (
  SELECT n.*, k.turn, CASE m.pairing WHEN 'exact' THEN n.node WHEN 'mapped' THEN concat(n.scope, ' ', k.turn) ELSE k.turn END AS key
  FROM _dump_method m CROSS JOIN baseline._dump_scopes n
  LEFT JOIN _dump_turns k ON k.is_baseline AND k.step = n.step AND k.own_rank = n.rank AND k.position = n.position
)
SELECT
  here.step, here.rank, here.position, here.node, here.kind, here.prefix, here.name, here.direction, here.call_index,
  here.parent, here.parent_path, here.source, here.pairing, here.baseline_step, here.baseline_rank,
  there.position AS baseline_position, there.node AS baseline_node,
  CASE here.pairing
    WHEN 'ported' THEN here.kind = 'api' AND here.has_modules AND (here.caller IS DISTINCT FROM there.caller)
    -- Where one run calls an API more often, as under recomputation, equal numbers may belong to different calls.
    WHEN 'exact' THEN (here.has_modules AND (here.parent IS DISTINCT FROM there.parent))
      OR ((here.source IS NULL) = (there.source IS NULL) AND here.turn <> there.turn) IS TRUE
    ELSE false
  END AS moved
FROM here
LEFT JOIN there ON there.step = here.baseline_step AND there.rank = here.baseline_rank AND there.key = here.key
