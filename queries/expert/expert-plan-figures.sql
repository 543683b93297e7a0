-- What `expert-plan` gives under each load, beside the old placement and lower bounds. All are scored with the engine's own picks.
--
-- @column load            TEXT    Name of the load's file.
-- @column role            TEXT    `plan`: the plan was made for this load, which flatters it. `check`: it was not.
-- @column placement       TEXT    `old`, `new`, or `bound`: no placement in these slots does better in any one figure.
-- @column cross_node      DOUBLE  Share of tokens that leave their node, from 0 to 1.
-- @column imbalance_mean  DOUBLE  Mean over layers; 1 is perfect balance.
-- @column imbalance_worst DOUBLE  That of the worst layer.
-- @column remote_nodes    DOUBLE  The other nodes that a token reaches in a layer, from simulated routing; NULL without `--top-k`.
-- @column moves           BIGINT  Slots that differ from the old placement; NULL if there is none.
-- @notes _expert_plan_notes
SELECT load, role, placement, cross_node, imbalance_mean, imbalance_worst, remote_nodes, moves
FROM _expert_plan_scores(curve => false)
ORDER BY role DESC, load, placement DESC
