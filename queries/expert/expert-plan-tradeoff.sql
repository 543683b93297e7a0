-- What more moves buy: the old placement, then a plan within each of several limits on moves, then the plan made afresh.
--
-- @column load            TEXT    Name of the load's file.
-- @column role            TEXT    `plan`: the plan was made for this load, which flatters it. `check`: it was not.
-- @column max_moves       BIGINT  The `--max-moves` that gives this plan; NULL for the old placement and the plan made afresh.
-- @column moves           BIGINT  Slots that differ from the old placement; NULL if there is none.
-- @column cross_node      DOUBLE  Share of tokens that leave their node, from 0 to 1.
-- @column imbalance_mean  DOUBLE  Mean over layers; 1 is perfect balance.
-- @column imbalance_worst DOUBLE  That of the worst layer.
-- @column remote_nodes    DOUBLE  The other nodes that a token reaches in a layer, from simulated routing; NULL without `--top-k`.
SELECT load, role, max_moves, moves, cross_node, imbalance_mean, imbalance_worst, remote_nodes
FROM _expert_plan_scores(curve => true)
WHERE placement <> 'bound'
ORDER BY role DESC, load, placement DESC, max_moves NULLS LAST
